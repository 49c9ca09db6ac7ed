"""Makes functions return a constant at once, to learn whether a test would notice.

The constants are odd ones, which no sound test expects.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from looptk.referee.reading import shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source
from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Grammar


class Constant(NamedTuple):
    """For Python and JavaScript. In Go and Rust a function's type decides."""

    text: str
    if_the_test_says: str
    """Each costs a run, so it is tried only on a test that might be content with its type."""


NUMBER = Constant("79", "")
CONSTANTS = (
    NUMBER,
    Constant('"looptk"', r"\b(?:str|string|String|len|length)\b"),
    Constant('["looptk"]', r"\b(?:list|Sequence|Iterable|Array|isArray)\b"),
    Constant('{"looptk": 79}', r"\b(?:dict|Mapping|object|Object)\b"),
    Constant("79.5", r"\bfloat\b"),
)
_IN_GO = {"string": '"looptk"', "bool": "true", "error": "nil", "any": "79"}
_IN_RUST = {"String": 'String::from("looptk")', "bool": "true", "char": "'~'", "": "", "()": "()"}


def returning(constant: Constant, file: Source, functions: Sequence[Code]) -> str:
    """Return the file's text with each of these functions cut short."""
    data = file.text.encode(errors="surrogateescape")
    for function in sorted(functions, key=lambda each: -each.node.start_byte):
        body = function.part("body")
        if not body:
            continue
        start = body.node.start_byte
        if body.kind is not Kind.BLOCK:
            end, text = body.node.end_byte, f"({_value(constant, file)})"
        elif file.grammar is Grammar.PYTHON:
            start = body.parts[0].node.start_byte if body.parts else start
            end, text = start, _in_python(constant, function, data[:start].rpartition(b"\n")[2])
        else:
            start += len("{")
            end, text = start, _in_braces(constant, function, file)
        data = data[:start] + text.encode() + data[end:]
    return data.decode(errors="surrogateescape")


def _value(constant: Constant, file: Source) -> str:
    is_typed = file.grammar in (Grammar.TYPESCRIPT, Grammar.TSX)
    return f"{constant.text} as any" if is_typed else constant.text


def _in_python(constant: Constant, function: Code, line_so_far: bytes) -> str:
    statement = "return" if shapes.name_of(function) == "__init__" else f"return {constant.text}"
    if line_so_far.strip():
        return f"{statement}; "
    return f"if True: {statement}\n{line_so_far.decode()}"


def _in_braces(constant: Constant, function: Code, file: Source) -> str:
    """The conditions keep a compiler from finding the rest unreachable."""
    if file.grammar is Grammar.GO:
        return f" if true {{ return {', '.join(map(_of_go_type, _go_results(function)))} }};"
    if file.grammar is Grammar.RUST:
        value = _of_rust_type(trees.field_text(function.node, "return_type"))
        return f" if true {{ return {value}; }}"
    return f" if (Math.PI) return {_value(constant, file)};"


def _go_results(function: Code) -> list[str]:
    result = function.node.child_by_field_name("result")
    if not result or result.type != "parameter_list":
        return [trees.text(result)] if result else []
    types = []
    for each in trees.parts(result):
        types += [trees.field_text(each, "type")] * (len(each.children_by_field_name("name")) or 1)
    return types


def _of_go_type(name: str) -> str:
    if re.fullmatch(r"u?int\d*|float\d+|byte|rune|time\.Duration", name):
        return "79"
    if name.startswith("*"):
        return f"new({name[1:]})"
    if name.startswith("[]"):
        return f"make({name}, 79)"
    if name.startswith("map["):
        return f"{name}{{}}"
    return _IN_GO.get(name, f"*new({name})")


def _of_rust_type(name: str) -> str:
    generic = re.fullmatch(r"(?s)(?:\w+::)*(Option|Result|Vec)<\s*(.*)>", name)
    if generic:
        inner = _of_rust_type(re.sub(r"(?s),[^)>]*(?:<.*>)?$", "", generic[2]).strip())
        return {"Option": "Some({})", "Result": "Ok({})", "Vec": "vec![{}]"}[generic[1]].format(
            inner
        )
    if re.fullmatch(r"[iu](?:\d+|size)", name):
        return "79"
    if re.fullmatch(r"f\d+", name):
        return "79.5"
    if re.fullmatch(r"&(?:'\w+ )?str", name):
        return '"looptk"'
    return _IN_RUST.get(name, "Default::default()")
