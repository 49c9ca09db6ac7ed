"""Leaves out of a changed file what an earlier, unpublished version had changed in it."""

import difflib
import re
from collections.abc import Set
from typing import NamedTuple

from looptk.referee.reading import imported, source
from looptk.referee.reading.source import Source


class _Hunk(NamedTuple):
    replaces: range
    """Lines of the published version."""
    lines: tuple[str, ...]


def only_needed(path: str, published: str, earlier: str, text: str, wanted: Set[str]) -> str:
    """Return the published text with what `text` has changed since `earlier`.

    A change that `earlier` had made already goes along if it defines a name which that uses, or one
    that is `wanted`.
    """
    file = source.read(path, text)
    hunks = _hunks(published, text)
    kept = hunks.keys() - _hunks(published, earlier).keys()
    while True:
        used = {*wanted, *re.findall(r"\w+", "".join(line for h in kept for line in h.lines))}
        needed = {hunk for hunk, lines in hunks.items() if _defined_in(file, lines) & used}
        if needed <= kept:
            break
        kept |= needed

    lines = _lines(published)
    for hunk in sorted(kept, key=lambda hunk: -hunk.replaces.start):
        lines[hunk.replaces.start : hunk.replaces.stop] = hunk.lines
    result = "".join(lines)
    return text if source.read(path, result).has_error else result


def _lines(text: str) -> list[str]:
    return re.findall(r".*\n|.+", text)


def _hunks(old: str, new: str) -> dict[_Hunk, range]:
    """Return each difference, with its lines in the new text."""
    lines = _lines(new)
    matcher = difflib.SequenceMatcher(None, _lines(old), lines, autojunk=False)
    return {
        _Hunk(range(old_start, old_end), tuple(lines[start:end])): range(start, end)
        for kind, old_start, old_end, start, end in matcher.get_opcodes()
        if kind != "equal"
    }


def _defined_in(file: Source, lines: range) -> set[str]:
    names = {each.name for each in file.all_definitions if each.code.line - 1 in lines}
    for statement in imported.statements(file):
        names |= {name for name, node in imported.names(statement) if node.start_point[0] in lines}
    return names
