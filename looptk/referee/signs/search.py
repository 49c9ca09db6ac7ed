"""Finds the signs that a change adds, by counting each file's signs before and after."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from looptk.referee.signs import go, javascript, lines, python, rust, shell
from looptk.referee.signs.sign import SUPPRESSION, Reading, Sign
from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Grammar

_WORD = r"(?:::|[^\s,()\[\]:=])+"


class Edit(Protocol):
    """A file's text before and after a change."""

    @property
    def path(self) -> str: ...

    @property
    def old(self) -> str: ...

    @property
    def new(self) -> str: ...


class Found(NamedTuple):
    edit: Edit
    sign: Sign


def added(edits: Sequence[Edit]) -> list[Found]:
    """Return the signs that these edits add. One that moves to another file is not added."""
    before = [in_file(edit.path, edit.old) for edit in edits]
    after = [in_file(edit.path, edit.new) for edit in edits]
    found = _surplus(edits, before, after)
    was_damaged = _damaged(edits, before)
    damaged = was_damaged | _damaged(edits, after)
    if not damaged:
        return found
    # An old line's sign may have been hidden by the error. The patterns tell whether it is new.
    found = [each for each in found if each.edit.path not in was_damaged or _is_on_a_new_line(each)]
    named = {_place(each) for each in found}
    for each in _added_by_pattern(edits):
        if each.edit.path in damaged and _place(each) not in named:
            found.append(each)
    return found


def _damaged(edits: Sequence[Edit], readings: list[Reading]) -> set[str]:
    """Return the paths that the grammar could not read whole."""
    pairs = zip(edits, readings, strict=True)
    return {edit.path for edit, reading in pairs if not reading.is_sound}


def _added_by_pattern(edits: Sequence[Edit]) -> list[Found]:
    # Patterns spell a sign differently, so they are compared only with each other.
    before = [Reading(lines.in_language(edit.path, edit.old)) for edit in edits]
    after = [Reading(lines.in_language(edit.path, edit.new)) for edit in edits]
    return _surplus(edits, before, after)


@lru_cache(maxsize=256)  # the guard and the checks ask about the same texts
def in_file(path: str, source: str) -> Reading:
    """Return a file's signs: by syntax tree where there is a grammar, else by pattern."""
    reading = _in_code(path, source) if source else Reading([])
    return reading._replace(signs=lines.in_any_file(source) + reading.signs)


def _in_code(path: str, source: str) -> Reading:
    if path.endswith((".py", ".pyi")):
        return python.read(source)
    grammar = trees.grammar_for(path)
    match grammar:
        case Grammar.BASH:
            return shell.read(source)
        case Grammar.GO:
            return go.read(source)
        case Grammar.RUST:
            return rust.read(source)
        case Grammar.JAVASCRIPT | Grammar.TYPESCRIPT | Grammar.TSX:
            return javascript.read(grammar, source)
    return Reading(lines.in_language(path, source))


def _surplus(edits: Sequence[Edit], before: list[Reading], after: list[Reading]) -> list[Found]:
    allowance = Counter(sign for reading in before for sign in reading.signs)
    present = [
        Found(edit, sign)
        for edit, reading in zip(edits, after, strict=True)
        for sign in reading.signs
    ]
    surplus = []
    # Signs on old lines use up the allowance first, so that the line which is named is a new one.
    for each in sorted(present, key=_is_on_a_new_line):
        allowance[each.sign] -= 1
        if allowance[each.sign] < 0:
            surplus.append(each)
    return [each for each in surplus if not _takes_the_place_of_a_wider(each.sign, allowance)]


def _takes_the_place_of_a_wider(sign: Sign, allowance: Counter[Sign]) -> bool:
    """Return whether a suppression is one that has gone, less some entries of its list."""
    if sign.rule != SUPPRESSION:
        return False
    words = re.findall(_WORD, sign.text)
    for old in +allowance:
        old_words = re.findall(_WORD, old.text)
        # A word goes with each comma. One more, and `noqa: E501` has become a bare `noqa`.
        fewer_commas = old.text.count(",") - sign.text.count(",")
        if set(words) <= set(old_words) and len(old_words) - len(words) == fewer_commas:
            allowance[old] -= 1
            return True
    return False


def _is_on_a_new_line(found: Found) -> bool:
    number = found.sign.line
    line = "".join(found.edit.new.split("\n")[number - 1 : number])
    return line not in found.edit.old


def _place(found: Found) -> tuple[str, int, str]:
    return found.edit.path, found.sign.line, found.sign.rule
