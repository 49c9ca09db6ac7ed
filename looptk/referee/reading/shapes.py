"""What a piece of code does, asked in the same way of every language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.syntax import trees

_ENDS_THE_PROGRAM = r"panic|todo|unimplemented|unreachable|bail|Fatalf?|Panicf?"
_IS_AN_ERROR = r"(?:\w+\.)?(?:Err\w*|err\w*|New\w*Error)\b|&?[\w.]*Error\{|errors\.New"
_UNWRITTEN = (
    r"(?i)not[ _]?(?:yet )?implemented|unimplemented|\btodo\b|implement me|not (?:yet \w+|\w+ yet)"
)
_ASSERTING_CALL = r"""(?x)
    (?:\w+\.)* _? (?: debug_ )?
    (?: assert\w* | expect | should | require\.\w+ | raises | warns | fail\w* )
    (?: \.\w+ )*
    | t\.(?: Error\w* | Fatal\w* | Fail\w* | is | not | ok | equal | same | throws | deepEqual )
"""
_RECEIVERS = ("self", "cls", "this")


def callee(call: Code) -> str:
    """Return what a call names, as `a.b.c`."""
    function = call.part("function", "constructor", "macro")
    return re.sub(r"::<.*>|\s", "", function.text).replace("::", ".") if function else ""


def called_name(call: Code) -> str:
    return callee(call).rpartition(".")[2]


def arguments(call: Code) -> list[Code]:
    lists = [part for part in call.parts if part.kind is Kind.ARGUMENTS]
    return lists[0].parts if lists else call.parts[1:]


def receiver(call: Code) -> Code | None:
    """Return `a` for `a.b()`."""
    function = call.part("function")
    if function and function.kind is Kind.MEMBER and function.parts:
        return function.parts[0]
    return None


def target(assignment: Code) -> Code | None:
    return assignment.part("left", "name", "pattern", "property")


def assigned(assignment: Code) -> Code | None:
    return assignment.part("right", "value")


def name_of(code: Code) -> str:
    """Return the name that a function, a type or an assignment defines, if it has one."""
    if code.kind in (Kind.ASSIGNMENT, Kind.PAIR):
        named = target(code) or code.part("key")
        is_plain = named and re.fullmatch(r"[\w.$#]+", named.text)
        return named.text.rpartition(".")[2] if named and is_plain else ""
    own = trees.field_text(code.node, "name") or trees.field_text(code.node, "type")
    if not own and code.parent and code.parent.kind in (Kind.ASSIGNMENT, Kind.PAIR):
        return name_of(code.parent)
    return own.partition("<")[0]


def owner_of(member: Code) -> str:
    """Return the name of the type that a method or a field belongs to, if any."""
    in_receiver = re.search(r"(\w+)(?:\[.*\])?\)", trees.field_text(member.node, "receiver"))
    if in_receiver:
        return in_receiver[1]
    around = member.within(Kind.TYPE)
    return name_of(around) if around and around.node.type != "mod_item" else ""


def parameters(function: Code) -> list[str]:
    """Return the names of a function's parameters, without its receiver."""
    listed = function.part("parameters", "parameter")
    if not listed:
        return []
    defaults = [code for code in listed.walk() if code.field in ("value", "right")]
    in_defaults = {code for default in defaults for code in default.walk()}
    leaves = [code for code in listed.walk() if not code.parts and code not in in_defaults]
    names = [code.text for code in leaves if "identifier" in code.node.type]
    return [name for name in names if name not in _RECEIVERS]


def names_used(code: Code) -> set[str]:
    """Return the names in some code, with those that Rust's format strings take in."""
    names = set()
    for each in code.walk():
        if each.kind in (Kind.NAME, Kind.WORD):
            names.add(each.text)
        elif each.node.type == "string_literal":
            names.update(re.findall(r"\{(\w+)", each.text))
    return names


def statements(code: Code | None) -> list[Code]:
    if not code:
        return []
    return code.parts if code.kind is Kind.BLOCK else [code]


def body_of(function: Code) -> list[Code]:
    return statements(function.part("body"))


class Branch(NamedTuple):
    """Code that runs under a condition: an `if`, the first half of `a ? b : c`, or a case."""

    code: Code
    tested: list[Code]
    """The condition, or a case's patterns."""
    body: list[Code]


def branch(code: Code) -> Branch:
    """Return the parts of an IF or a CASE."""
    if code.node.type == "conditional_expression":
        return Branch(code, code.parts[1:2], code.parts[:1])
    if code.kind is Kind.IF:
        tested = [part for part in code.parts if part.field == "condition"]
        return Branch(code, tested, statements(code.part("consequence")))
    if code.node.type in ("match_arm", "case_clause"):
        return Branch(code, code.parts[:-1], statements(code.parts[-1] if code.parts else None))
    tested = [part for part in code.parts if part.field == "value"]
    rest = [part for part in code.parts if part not in tested]
    return Branch(code, tested, [each for part in rest for each in statements(part)])


def subject_of(case: Code) -> Code | None:
    switch = case.within(Kind.SWITCH)
    return switch.part("subject", "value") if switch else None


def results(function: Code) -> list[Code]:
    """Return each expression that a function may return."""
    body = function.part("body")
    if not body:
        return []
    returns = [code for code in body.walk(but_for=Kind.FUNCTION) if code.kind is Kind.RETURN]
    given = [part for code in returns for part in code.parts]
    is_an_expression = body.kind is not Kind.BLOCK
    if is_an_expression or function.node.type in ("function_item", "closure_expression"):
        given.append(body)
    return [leaf for code in given for leaf in _alternatives(code)]


def _alternatives(code: Code) -> Iterator[Code]:
    """Yield the values that an expression chooses among. In Rust a block is an expression too."""
    waiting = [code]
    while waiting:
        code = waiting.pop()
        if code.node.type == "conditional_expression":
            waiting += [code.parts[-1], code.parts[0]]
        elif code.kind is Kind.IF:
            waiting += [part for part in reversed(code.parts) if part.field != "condition"]
        elif code.kind is Kind.SWITCH:
            waiting += [arm.parts[-1] for arm in reversed(body_of(code)) if arm.parts]
        elif code.kind is Kind.BLOCK:
            waiting += [last for last in code.parts[-1:] if _is_a_value(last)]
        elif code.kind not in (Kind.RETURN, Kind.LOOP):
            yield code


def _is_a_value(code: Code) -> bool:
    following = code.node.next_sibling
    return code.kind is not Kind.ASSIGNMENT and not (following and following.type == ";")


def outcomes(body: list[Code]) -> list[Code]:
    """Return the values that some statements end in: returned, assigned, or simply there."""
    found = []
    for code in body:
        if code.kind is Kind.RETURN:
            found += code.parts
        elif code.kind is Kind.ASSIGNMENT:
            found += filter(None, [assigned(code)])
        elif code is body[-1] and _gives_a_value(code):
            found.append(code)
    return found


def _gives_a_value(code: Code) -> bool:
    if code.node.type.endswith(("statement", "declaration")) or not _is_a_value(code):
        return False
    holder = code.node.parent
    return holder is not None and holder.type != "expression_statement"


def is_failure(code: Code) -> bool:
    """Return whether this raises, throws, panics or hands an error back."""
    if code.kind is Kind.RAISE:
        return True
    if code.kind is Kind.CALL:
        return bool(re.fullmatch(rf"{_ENDS_THE_PROGRAM}|Err|reject", called_name(code)))
    if code.kind is not Kind.RETURN or not code.parts:
        return False
    given = code.parts[0]
    last = given.parts[-1] if given.node.type == "expression_list" else given
    return is_failure(last) or bool(re.match(_IS_AN_ERROR, last.text))


def is_unwritten(code: Code) -> bool:
    """Return whether this is a failure which says that the code is still to be written."""
    return is_failure(code) and bool(re.search(_UNWRITTEN, code.text))


def is_a_stub(function: Code) -> bool:
    body = body_of(function)
    return len(body) == 1 and is_unwritten(body[0])


def is_assertion(code: Code) -> bool:
    if code.kind is Kind.CALL:
        return bool(re.fullmatch(_ASSERTING_CALL, callee(code)))
    return code.kind is Kind.ASSERTION or (code.kind is Kind.RAISE and "Assertion" in code.text)
