"""Doubts new code whose numbers are mostly the test's, whatever form they are put in.

The other checks know a form each, and say more. This one is for the forms that they do not know.
"""

from collections.abc import Iterable, Iterator

from looptk.referee.checks.keyed import KIND
from looptk.referee.checks.values import Values, is_commonplace, shown
from looptk.referee.checks.work import Check, Work
from looptk.referee.reading import literals
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import Value
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt


class KeyedNumbers(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        values = Values(work)
        known = {number for old, _ in work.sources for number, _ in _numbers_in(old)}
        for _, file in work.sources:
            new = {number: code for number, code in _numbers_in(file) if number not in known}
            theirs = [number for number in new if values.is_unmistakable(number)]
            own = [number for number in new if not values.has(number)]
            loose = [number for number in theirs if _stands_alone(new[number])]
            are_most = len(theirs) > max(len(own), 1)
            if are_most or (loose and len(theirs) >= len(own)):
                first = min(new[number].line for number in loose or theirs)
                yield Doubt(KIND, f"has the test's own {shown(theirs)}", file.path, first)


def _numbers_in(file: Source) -> Iterator[tuple[Value, Code]]:
    for code in file.find(Kind.LITERAL):
        found = literals.in_data(code.value) if isinstance(code.value, str) else [code.value]
        for value in found:
            if literals.is_number(value) and not is_commonplace(value):
                yield value, code


def _stands_alone(literal: Code) -> bool:
    """Return whether a number is in a function, and is no entry of a table and no factor."""
    around = literal.within(
        Kind.FUNCTION, Kind.COLLECTION, Kind.CASE, Kind.OPERATION, Kind.COMPARISON
    )
    return literals.is_number(literal.value) and around is not None and around.kind is Kind.FUNCTION
