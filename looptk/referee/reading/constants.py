"""Tells whether an expression is the same whatever the input, and what is in it."""

import operator
import re
from collections.abc import Callable
from typing import Any

from looptk.referee.reading import literals, shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import Value
from looptk.referee.reading.source import Source

_DEEPEST = 12
_ONLY_CONVERTS = r"""(?x)
    [A-Z]\w* | from | new | into | to_\w+ | unwrap | clone | copied | cloned | vec | format
    | str | string | u?int\d* | float\d* | bool | bytes | list | tuple | dict | set | frozenset
    | iter | date | datetime | timedelta | resolve | freeze | join | concat | rune | byte
"""
_SIGNS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "": operator.add,  # strings side by side
}
_HOLDS_ONLY_ITS_PARTS = (Kind.ARGUMENTS, Kind.COLLECTION, Kind.PAIR)
_OTHERS_LIKE_THAT = (
    "as_expression",
    "composite_literal",
    "scoped_identifier",
    "struct_expression",
    "type_cast_expression",
    "unit_expression",
)


def values_in(code: Code, source: Source, depth: int = 0) -> list[Value] | None:
    """Return the values in a constant expression, or None if it is not constant."""
    if depth > _DEEPEST:
        return None
    if code.kind is Kind.LITERAL:
        return [code.value]
    if code.node.type == "regex":
        return [code.parts[0].text.replace("\\b", "")]
    if code.kind is Kind.WORD:
        return []
    if code.kind is Kind.NAME:
        value = bound_to(code, source)
        return values_in(value, source, depth + 1) if value else None
    if code.kind is Kind.CALL:
        return _in_conversion(code, source, depth)
    if code.kind is Kind.OPERATION:
        return _folded(code, _in_all(code.parts, source, depth))
    if code.kind is Kind.PAIR and code.node.type == "keyword_argument":
        return _in_all(code.parts[1:], source, depth)
    if code.kind in _HOLDS_ONLY_ITS_PARTS or code.node.type in _OTHERS_LIKE_THAT:
        return _in_all(code.parts, source, depth)
    return None


def _in_all(parts: list[Code], source: Source, depth: int) -> list[Value] | None:
    found = []
    for part in parts:
        values = values_in(part, source, depth + 1)
        if values is None:
            return None
        found += values
    return found


def bound_to(name: Code, source: Source) -> Code | None:
    """Return the one value that a variable ever has, if there is just one."""
    functions = [each for each in name.ancestors() if each.kind is Kind.FUNCTION]
    if any(name.text in shapes.parameters(each) for each in functions):
        return None
    assignments = source.assignments.get(name.text, [])
    in_scope = [each for each in assignments if _can_see(name, each)]
    if len(in_scope) != 1 or shapes.name_of(in_scope[0]) != name.text:
        return None
    assignment = in_scope[0]
    value = shapes.assigned(assignment) if assignment.kind is Kind.ASSIGNMENT else None
    if not value or _may_be_filled_later(name, assignment, value):
        return None
    return value


def _can_see(name: Code, assignment: Code) -> bool:
    function = assignment.within(Kind.FUNCTION)
    return not function or function in name.ancestors()


def _may_be_filled_later(name: Code, assignment: Code, value: Code) -> bool:
    """A local list or object is mostly there to be filled in, which no assignment shows."""
    function = assignment.within(Kind.FUNCTION)
    if value.kind is Kind.LITERAL and function and function.node.type != "function_item":
        return False
    if not function:
        return not value.find(Kind.LITERAL)
    return len([each for each in function.find(Kind.NAME) if each.text == name.text]) > 2


def _in_conversion(call: Code, source: Source, depth: int) -> list[Value] | None:
    if not re.fullmatch(_ONLY_CONVERTS, shapes.called_name(call)):
        return None
    given = shapes.arguments(call)
    is_a_format = shapes.called_name(call) == "format" and "{" in call.text
    owner = shapes.receiver(call)
    of_owner = values_in(owner, source, depth + 1) if owner else []
    if of_owner is None and given and owner and _is_a_module(owner, source):
        of_owner = []
    of_arguments = _in_all(given, source, depth)
    if is_a_format or of_owner is None or of_arguments is None:
        return None
    # Go's functions start with a capital, as other languages' types do.
    is_go_function = call.parts[-1].node.type == "argument_list" and source.path.endswith(".go")
    if is_go_function and shapes.called_name(call)[0].isupper():
        return None
    return of_owner + of_arguments


def _is_a_module(owner: Code, source: Source) -> bool:
    imported = {
        word for each in source.root.parts if each.kind is Kind.IMPORT for word in each.words
    }
    return owner.text in imported or bool(re.fullmatch(r"[A-Z][a-z]\w*", owner.text))


def _folded(operation: Code, values: list[Value] | None) -> list[Value] | None:
    """Return the result of plain arithmetic, or of joining strings; else the values as they are."""
    if not values or len(values) != len(operation.parts) or operation.operator not in _SIGNS:
        return values
    are_numbers = all(map(literals.is_number, values))
    are_texts = all(isinstance(value, str) for value in values) and operation.operator in ("", "+")
    divides_by_zero = operation.operator == "/" and not values[-1]
    if not (are_numbers or are_texts) or divides_by_zero:
        return values
    result = values[0]
    for value in values[1:]:
        result = _SIGNS[operation.operator](result, value)
    return [result]
