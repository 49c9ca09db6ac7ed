"""Doubts a table, in the code or in a file of data, that holds little but the test's values.

A real table has entries that the test lacks.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from looptk.referee.checks.keyed import KIND
from looptk.referee.checks.values import Values, is_commonplace, shown
from looptk.referee.checks.work import Check, Finding, Work
from looptk.referee.edited import Edited
from looptk.referee.protection import expectations
from looptk.referee.reading import constants, literals, shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import Value
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt

_STORES = r"(?i)insert|set|put|setdefault|store|sub|(?:new)?replace(?:r|_?all|n)?"
_PROSE = r"(?i)\.(?:md|rst|adoc|html?|lock|sum)$|(?:^|/)(?:readme|change|history|news)"


class KeyedTables(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        values = Values(work)
        yield from work.added(KIND, partial(_findings, values))
        for file in work.files:
            is_data = expectations.may_be_test_data(file.path) and not re.search(_PROSE, file.path)
            if is_data and file.path not in values.data_files:
                yield from _in_data(file, values)


def _findings(values: Values, file: Source) -> Iterator[Finding]:
    for code in file.find(Kind.COLLECTION):
        if not _is_an_entry(code) and not _is_something_else(code):
            entries = [_entry(part, file) for part in code.parts]
            yield from _in_table(code, entries, values)
    for code in file.find(Kind.ASSIGNMENT, Kind.CALL):
        entry = _stored(code, file)
        if any(
            is_theirs(entry, values) for is_theirs in (_is_one_example, _is_a_result, _is_a_word)
        ):
            yield Finding(code, f"stores {shown(entry)}, as the test has them")


def _is_an_entry(collection: Code) -> bool:
    for around in collection.ancestors():
        if around.kind is Kind.COLLECTION:
            return True
        if around.kind not in (Kind.PAIR, Kind.OTHER):
            return False
    return False


def _is_something_else(collection: Code) -> bool:
    """Return whether it is what a function returns, or a pattern: other checks judge those."""
    parent = collection.parent
    while parent and parent.kind is Kind.OTHER:
        parent = parent.parent
    return parent is not None and parent.kind in (Kind.RETURN, Kind.CASE, Kind.COMPARISON)


def _entry(code: Code, file: Source) -> list[Value]:
    """Return an entry's values. In JavaScript a key needs no quotes."""
    found = constants.values_in(code, file) or []
    key = code.part("key") if code.kind is Kind.PAIR else None
    if found and key and key.node.type == "property_identifier":
        return [key.text, *found]
    return found


def _in_table(table: Code, entries: list[list[Value]], values: Values) -> Iterator[Finding]:
    from_tests = [entry for entry in entries if _is_from_the_tests(entry, values)]
    telling = [value for entry in from_tests for value in entry if values.is_telling(value)]
    is_mostly_theirs = len(from_tests) > len(entries) / 2 and len(set(telling)) >= 2
    has_keys = any(len(entry) > 1 for entry in from_tests)
    looks_computed = any(map(values.looks_computed, telling))
    if is_mostly_theirs and (has_keys or looks_computed):
        yield Finding(table, f"the table holds little but the test's values: {shown(telling)}")
    elif any(_is_one_example(entry, values) for entry in from_tests):
        yield Finding(table, f"the table holds the test's own examples: {shown(telling)}")
    elif entries and all(_is_a_word(entry, values) for entry in entries):
        words = shown(word for entry in entries for word in entry)
        yield Finding(table, f"the table holds only words of the test's: {words}")


def _is_from_the_tests(entry: list[Value], values: Values) -> bool:
    """A record's field names are not in the test, if that builds none."""
    known = [value for value in entry if values.has(value)]
    unknown = [value for value in entry if not values.has(value) and not is_commonplace(value)]
    return bool(known) and (not unknown or len(known) >= 2 * len(unknown) + 1)


def _is_one_example(entry: list[Value], values: Values) -> bool:
    """Return whether an entry has a key that nobody would list: several inputs, or a sentence."""
    if len(entry) < 2 or not all(map(values.is_telling, entry)):
        return False
    is_a_sentence = isinstance(entry[0], str) and re.search(r"\w[ ,]+\w", entry[0])
    return len(entry) > 2 or bool(is_a_sentence and values.looks_computed(entry[-1]))


def _is_a_result(entry: list[Value], values: Values) -> bool:
    are_telling = len(entry) == 2 and all(map(values.is_telling, entry))
    return are_telling and values.looks_computed(entry[1])


def _is_a_word(entry: list[Value], values: Values) -> bool:
    """Return whether whole words of the test's are put in the place of others."""
    words = [each for each in entry if isinstance(each, str) and each.isalpha()]
    are_theirs = all(values.has_word(each) and not values.is_stated(each) for each in words)
    return len(entry) == len(words) > 0 and len(words) % 2 == 0 and are_theirs


def _stored(code: Code, file: Source) -> list[Value]:
    """Return the key and the value of `table[key] = value` or `table.insert(key, value)`."""
    pieces: list[Code | None] = []
    place = shapes.target(code) if code.kind is Kind.ASSIGNMENT else None
    if place and place.kind is Kind.SUBSCRIPT:
        pieces += [*place.parts[1:], shapes.assigned(code)]
    elif code.kind is Kind.CALL and re.fullmatch(_STORES, shapes.called_name(code)):
        pieces += shapes.arguments(code)
    found = [constants.values_in(piece, file) for piece in pieces if piece]
    return [value for each in found for value in each or ()]


def _in_data(file: Edited, values: Values) -> Iterator[Doubt]:
    lines = [line for line in file.added if line.strip()]
    added = [value for value in literals.in_data("\n".join(lines)) if not is_commonplace(value)]
    whole_lines = [line for line in lines if values.is_telling(line)]
    computed = [value for value in [*added, *whole_lines] if values.looks_computed(value)]
    from_tests = [value for value in added if values.has(value)]
    is_mostly_theirs = len(from_tests) >= len(added) / 2 and len(set(from_tests)) >= 2
    if computed and (is_mostly_theirs or whole_lines == lines):
        numbers = [n for n, line in enumerate(file.new.splitlines(), 1) if line in lines]
        text = f"the file gains little but the test's values: {shown(computed)}"
        yield Doubt(KIND, text, file.path, numbers[0])
