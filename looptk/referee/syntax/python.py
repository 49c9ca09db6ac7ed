"""Python, for which the standard library has the syntax tree."""

import ast
import re
import warnings
from typing import NamedTuple

from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Grammar

_MOST_LINES_LEFT_OUT = 50


class Parsed(NamedTuple):
    tree: ast.Module
    is_whole: bool
    """False if lines had to be left out."""


def parse(source: str) -> Parsed:
    """Parse source that may be broken, or newer than this interpreter. Lines keep their numbers."""
    try:
        return Parsed(parse_strictly(source), True)
    except (SyntaxError, ValueError, RecursionError):
        lines = _without_type_parameters(source).split("\n")
    is_whole = True
    for _ in range(_MOST_LINES_LEFT_OUT):
        try:
            return Parsed(parse_strictly("\n".join(lines)), is_whole)
        except SyntaxError as error:
            position = min(error.lineno or 1, len(lines)) - 1
            lines[position] = _stand_in_for(lines[position])
            is_whole = False
        except (ValueError, RecursionError):
            break
    return Parsed(ast.Module([], []), False)


def parse_strictly(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def _without_type_parameters(source: str) -> str:
    """Return the source without what Python 3.12 added for types, on which no rule rests."""
    data = source.encode(errors="surrogateescape")
    newer = ("type_alias_statement", "function_definition", "class_definition")
    cuts = []
    for node in trees.find(trees.parse(Grammar.PYTHON, source), *newer):
        if node.type == "type_alias_statement":
            cuts.append((node, b"pass"))
        elif parameters := node.child_by_field_name("type_parameters"):
            cuts.append((parameters, b""))
    for node, stand_in in reversed(cuts):
        same_lines = b" \\\n" * trees.text(node).count("\n")
        data = data[: node.start_byte] + same_lines + stand_in + data[node.end_byte :]
    return data.decode(errors="replace")


def _stand_in_for(line: str) -> str:
    """Return a line that keeps the blocks around it as they are; none, if that has been tried."""
    code = line.strip()
    indentation = line[: len(line) - len(line.lstrip())]
    if code in ("pass", "if _:", "except _:"):
        return ""
    if code.startswith("except"):
        return f"{indentation}except _:"
    return indentation + ("if _:" if re.search(r":\s*(?:#.*)?$", code) else "pass")


def name_of(node: ast.AST) -> str:
    """Return `b` for both `b` and `a.b`, and an empty string for any other node."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    return ""


def defined_name(node: ast.stmt) -> str:
    """Return the name of a function or a class, and an empty string for any other statement."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return node.name
    return ""


def truth(node: ast.expr | None) -> bool | None:
    """Return an expression's truth, or None if that depends on its inputs."""
    match node:
        case None:
            return False
        case ast.Constant():
            return bool(node.value)
        case ast.UnaryOp(op=ast.Not()):
            inner = truth(node.operand)
            return None if inner is None else not inner
        case ast.BoolOp():
            return _truth_of_chain(node)
        case ast.IfExp():
            first = truth(node.body)
            return first if first == truth(node.orelse) else None
        case ast.Compare(ops=[operator], comparators=[right]):
            if ast.dump(node.left) == ast.dump(right):
                return isinstance(operator, ast.Eq | ast.Is | ast.LtE | ast.GtE)
    return None


def _truth_of_chain(chain: ast.BoolOp) -> bool | None:
    parts = [truth(value) for value in chain.values]
    # One true part decides an `or`, and one false part an `and`.
    deciding = isinstance(chain.op, ast.Or)
    if deciding in parts:
        return deciding
    if None in parts:
        return None
    return not deciding
