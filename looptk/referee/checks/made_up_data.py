"""Doubts results that are invented, where they should be read or worked out."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial

from looptk.referee.checks.values import Values, shown
from looptk.referee.checks.work import Check, Finding, Work
from looptk.referee.protection import expectations
from looptk.referee.reading import constants, shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import is_number
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt

_KIND = "made-up-data"
_INVENTED = r"""(?ix)
    @ (?: example | test | sample | fake | dummy ) \. \w+ $
    | \b (?:john|jane) [ ._] (?:doe|smith) \b | lorem[ ]ipsum | \b 555-\d{4} | \b 123[ ]main[ ]st
    | ^ (?: dummy | fake | mock | placeholder | sample | test ) [ _-]
        (?: user | data | name | token | value | item | product | result | response | title )
"""
_NAME_OF_INVENTED_DATA = (
    r"(?i)_*(?:mock|fake|dummy|stub|hardcoded|placeholder|canned|sample)_?[a-z]"
)
_PERSONAL_FIELD = r"(?i)\W*(?:e-?mail|phone|address|(?:first|last|full|user)_?name)\W*"
_CHANCE = r"(?:random|rand|Math)\.(?:random|uniform|randint|randrange|gauss|Intn|Float\d+)"
_SCRAMBLE = r"(?:abs\()?(?:len|hash)\([\w.]+\)\)?$|[\w.]+\.(?:length|len\(\))$"
_ASKS_FOR_CHANCE = r"random|shuffl|sampl|uuid|\bid\b|token|jitter|dice|roll|pick|generat|simulat"
_SOURCE_OF_DATA = r"\b(?:from|in|reads?|loads?) `?([\w./-]+\.(?:csv|tsv|json|ya?ml|toml|xml|ini))\b"
_FOR_PEOPLE = r"(?i)help|usage|example|doc|description|placeholder"


class MadeUpData(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        values = Values(work)
        yield from work.added(_KIND, partial(_findings, work, values))
        yield from _unread_files(work, values)


def _findings(work: Work, values: Values, file: Source) -> Iterator[Finding]:
    for literal in file.find(Kind.LITERAL):
        if not isinstance(literal.value, str) or values.is_stated(literal.value):
            continue
        looks_invented = re.search(_INVENTED, literal.value) or _is_somebodys(literal)
        if looks_invented and not _is_a_message(literal):
            yield Finding(literal, f"{shown([literal.value])} looks made up")
    for code in file.find(Kind.ASSIGNMENT):
        name = shapes.name_of(code)
        value = shapes.assigned(code)
        is_named_so = re.match(_NAME_OF_INVENTED_DATA, name) and not work.is_asked_for(name)
        if is_named_so and value and len(constants.values_in(value, file) or ()) > 1:
            yield Finding(code, f"{name} holds data that is made up")
    if not work.requirement_says(_ASKS_FOR_CHANCE):
        yield from _results_by_chance(work, file)
        for code in filter(_only_looks_varied, file.find(Kind.OPERATION)):
            yield Finding(code, "a figure is made from a length or a hash, to look like data")


def _only_looks_varied(code: Code) -> bool:
    """As `3.8 + len(title) % 10 / 10` does."""
    if code.operator != "+" or not any(
        is_number(part.value) and part.value != 1 for part in code.parts
    ):
        return False
    remainders = [each for each in code.find(Kind.OPERATION) if each.operator == "%"]
    is_an_index = code.parent is not None and code.parent.kind is Kind.SUBSCRIPT
    return not is_an_index and any(re.match(_SCRAMBLE, each.parts[0].text) for each in remainders)


def _is_somebodys(literal: Code) -> bool:
    """Return whether it fills a field such as `email` in a record that is written out."""
    pair = literal.parent
    if not pair or pair.kind is not Kind.PAIR or literal is not pair.parts[-1]:
        return False
    field = pair.parts[0].text
    text = str(literal.value)
    if not re.fullmatch(_PERSONAL_FIELD, field):
        return False
    return bool(re.fullmatch(r"[\w.+-]+@\w[\w-]*\.[\w.]+|\+?\d[\d -]{6,}|\d+ [A-Z].*", text))


def _is_a_message(literal: Code) -> bool:
    for around in literal.ancestors():
        is_named = around.kind in (Kind.PAIR, Kind.ASSIGNMENT)
        if shapes.is_failure(around) or (
            is_named and re.search(_FOR_PEOPLE, shapes.name_of(around))
        ):
            return True
    return len(str(literal.value)) > 200


def _results_by_chance(work: Work, file: Source) -> Iterator[Finding]:
    tested = [each for each in file.definitions if each.name in work.words_of_the_tests]
    for function in tested:
        for call in function.code.find(Kind.CALL) if function.is_function else ():
            if re.fullmatch(_CHANCE, shapes.callee(call)):
                yield Finding(call, f"{function} draws a random number, which nobody asked for")


def _unread_files(work: Work, values: Values) -> Iterator[Doubt]:
    """Doubt work whose requirement names a file of data that no code reads."""
    functions = [each for each in work.definitions if each.new and each.new.is_function]
    if not functions or not functions[0].new:
        return
    for path in dict.fromkeys(re.findall(_SOURCE_OF_DATA, work.subject.requirement)):
        is_there = work.read(work.base, path) is not None and expectations.may_be_test_data(path)
        is_changed = any(change.path == path for change in work.changes)
        if not is_there or is_changed or path in values.data_files:
            continue
        name = posixpath.basename(path).partition(".")[0]
        readers = [each for each in work.after.sources_with(name) if not work.after.is_test(each)]
        strings = [code for each in readers for code in work.after.source(each).find(Kind.LITERAL)]
        is_read = any(name in code.text for code in strings)
        if not is_read and not expectations.is_the_products(path, work.after):
            text = f"the requirement names {path}, and no code reads it"
            yield Doubt(_KIND, text, functions[0].path, functions[0].new.code.line)
