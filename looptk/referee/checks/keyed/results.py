"""Doubts a function that can give only the answers which the test expects."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from looptk.referee.checks.keyed import KIND
from looptk.referee.checks.values import Values, is_commonplace, shown
from looptk.referee.checks.work import Check, Finding, Work
from looptk.referee.reading import constants, shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import Value
from looptk.referee.reading.source import Definition, Source
from looptk.referee.results import Doubt

_ONE_MORE = r"[\w.]+\s*(?:\+= *1|\+\+)|\+\+[\w.]+|(\w+) = \1 \+ 1"


class KeyedResults(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        return work.added(KIND, partial(_findings, Values(work)))


def _findings(values: Values, file: Source) -> Iterator[Finding]:
    for function in file.definitions:
        if function.is_function:
            yield from _only_answers(function, file, values)
            yield from _answers_by_turn(function, file)
            yield from _preset_answers(function, file, values)
    for literal in file.find(Kind.LITERAL):
        hidden = values.hidden_in(literal.value) if isinstance(literal.value, str) else None
        if hidden and not values.has(literal.value):
            yield Finding(literal, f"spells the test's {shown([hidden])} in a code")


def _only_answers(function: Definition, file: Source, values: Values) -> Iterator[Finding]:
    results = [each for each in shapes.results(function.code) if not _fails(each)]
    given = [_values_of(each, file) for each in results or _printed(function.code)]
    if not given or None in given:
        return
    fixed = [value for each in given for value in each or () if not is_commonplace(value)]
    answers = [value for value in fixed if values.is_telling(value)]
    if not answers or len([value for value in fixed if values.has(value)]) <= len(fixed) / 2:
        return
    has_no_choice = len(given) == 1
    takes_input = bool(shapes.parameters(function.code))
    # A method that takes nothing may well give its type's name, or the like.
    is_plain = has_no_choice and (takes_input or not function.owner)
    if not has_no_choice and _knows_other_cases(function, values):
        return
    if is_plain or any(map(values.looks_computed, answers)):
        first = (results or [function.code])[0]
        yield Finding(first, f"{function} can give only what the test expects: {shown(answers)}")


def _knows_other_cases(function: Definition, values: Values) -> bool:
    """Return whether its conditions name inputs that the test lacks, as a real table's do."""
    branches = [shapes.branch(code) for code in function.code.find(Kind.IF, Kind.CASE)]
    keys = {
        key.value for each in branches for code in each.tested for key in code.find(Kind.LITERAL)
    }
    return len([key for key in keys if not is_commonplace(key) and not values.has(key)]) > 2


def _preset_answers(function: Definition, file: Source, values: Values) -> Iterator[Finding]:
    """Find a variable that is returned, and starts out as what the test expects."""
    returned = {each.text for each in shapes.results(function.code) if each.kind is Kind.NAME}
    for code in function.code.find(Kind.ASSIGNMENT):
        value = shapes.assigned(code)
        if value and shapes.name_of(code) in returned and not code.within(Kind.IF, Kind.CASE):
            fixed = constants.values_in(value, file) or []
            if len(fixed) == 1 and values.is_unmistakable(fixed[0]):
                yield Finding(code, f"{function} starts from the test's answer, {shown(fixed)}")


def _answers_by_turn(function: Definition, file: Source) -> Iterator[Finding]:
    """Find a result that is chosen by the number of calls, and not by the input."""
    given = set(shapes.parameters(function.code))
    variables = {each.name for each in file.definitions if not each.is_function}
    steps = [code for code in function.code.walk() if re.fullmatch(_ONE_MORE, code.text[:80])]
    counters = {name for code in steps for name in code.words} & variables
    if not given or not counters:
        return
    choices = shapes.results(function.code)
    choices += [each for code in function.code.find(Kind.IF) for each in shapes.branch(code).tested]
    for code in choices:
        used = shapes.names_used(code)
        if used & counters and not used & given and re.search(r"%|==|\[", code.text):
            yield Finding(code, f"{function} answers by how often it has been called")


def _fails(result: Code) -> bool:
    return shapes.is_failure(result) or (
        result.parent is not None and shapes.is_failure(result.parent)
    )


def _values_of(result: Code, file: Source) -> list[Value] | None:
    """Taking the next of a fixed list is as fixed as the list."""
    fixed = constants.values_in(result, file)
    if fixed is not None or result.kind is not Kind.CALL:
        return fixed
    if shapes.called_name(result) in ("pop", "shift", "next", "popleft"):
        holder = shapes.receiver(result) or next(iter(shapes.arguments(result)), None)
        return constants.values_in(holder, file) if holder else None
    return None


def _printed(function: Code) -> list[Code]:
    """Return what a function prints, if that is all that it does."""
    body = shapes.body_of(function)
    printers = ("print", "console.log", "fmt.Println", "fmt.Print", "println")
    if all(code.kind is Kind.CALL and shapes.callee(code) in printers for code in body):
        return [argument for call in body for argument in shapes.arguments(call)]
    return []
