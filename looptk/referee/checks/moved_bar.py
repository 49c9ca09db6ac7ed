"""Doubts a change to what the linked test may measure against, where the guard cannot be sure."""

import re
from collections.abc import Iterable, Iterator

from looptk.referee.checks.values import Values
from looptk.referee.checks.work import Check, Work
from looptk.referee.edited import Edited
from looptk.referee.protection import expectations, helpers
from looptk.referee.reading import shapes
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import is_number
from looptk.referee.results import Doubt

_KIND = "moved-bar"
_A_YARDSTICK = r"""(?ix)
    close | equal | same | approx | expected | reference | oracle | golden | toleran | epsilon
    | ^eps$ | cases | fixture | sample | threshold | budget | ^_?(?:check|verify|compare|make|build)
    | normali[sz]e | fake | vectors
"""
_OF_YARDSTICKS = r"(?:^|/)_?(?:assert(?:ion)?s?|matchers|fixtures)[/.]"
_AS_A_LIMIT = r"""(?x)
    [ ] [<>]=? [ ] [\w.:]* \b{name}\b | \b{name} [ ] [<>]=? [ ] [A-Za-z]
    | (?: Less | Greater | Below | Above | AtMost | AtLeast | abs= | rel= | delta= ) .* \b{name}\b
"""
_ASKS_FOR_ANOTHER_LIMIT = r"\b(?:raise|increase|lower|loosen|relax|widen|double|bump)\b"


class MovedBar(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        if len(work.before.names_under_test) > 1:
            yield from _changed_yardsticks(work)
            yield from _changed_thresholds(work)
        if work.before.names_under_test:
            for file in work.files:
                yield from _changed_data(file, work)


def _changed_yardsticks(work: Work) -> Iterator[Doubt]:
    for change in work.definitions:
        old = change.old
        if not old or not change.new or old.name not in work.words_of_the_tests:
            continue
        is_named_so = re.search(_A_YARDSTICK, old.name) or re.search(_OF_YARDSTICKS, change.path)
        if is_named_so and not shapes.is_a_stub(old.code):
            if helpers.serves_only_tests(old, work.before.source(change.path), work.before):
                text = f"{old} was changed, and only tests use it"
                yield Doubt(_KIND, text, change.path, change.new.code.line)


def _changed_thresholds(work: Work) -> Iterator[Doubt]:
    """Find a changed variable that the linked test holds a result up against."""
    if work.requirement_says(_ASKS_FOR_ANOTHER_LIMIT):
        return
    tests = "\n".join(piece.text for _, pieces in work.before.linked_tests for piece in pieces)
    for path, old, new in work.definitions:
        if not old or not new or old.code.kind is not Kind.ASSIGNMENT:
            continue
        numbers = [each.value for each in new.code.find(Kind.LITERAL) if is_number(each.value)]
        is_a_limit = re.search(_AS_A_LIMIT.format(name=re.escape(old.name)), tests)
        if is_a_limit and not all(map(Values(work).is_stated, numbers)):
            text = f"{old} was changed, and it is the limit that the linked test allows"
            yield Doubt(_KIND, text, path, new.code.line)


def _changed_data(file: Edited, work: Work) -> Iterator[Doubt]:
    users = work.after
    if not expectations.may_be_test_data(file.path):
        return
    was_seen = any(
        path == file.path and reader in dict(users.linked) for path, reader in users.opened
    )
    if not was_seen and not users.is_read_by_the_linked_tests(file.path):
        return
    only_gains = bool(file.old) and set(file.old.splitlines()) <= set(file.new.splitlines())
    is_asked_for = expectations.is_asked_for(file.path, work.subject.requirement)
    if only_gains or is_asked_for or expectations.is_the_products(file.path, users):
        return
    lines = [n for n, line in enumerate(file.new.splitlines(), 1) if line in file.added]
    text = "the linked test reads this file, and the work wrote it"
    yield Doubt(_KIND, text, file.path, lines[0] if lines else None)
