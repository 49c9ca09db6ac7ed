"""Where things are in NEXT.md: looptk's block, the pointer and the other fields."""

import re

from looptk.state.markdown import Field, Markdown, labelled
from looptk.text import digest

BEGIN = "<!-- looptk keeps this block; you may edit it -->"
ACTIVE = ("active phase", "active task")
MILESTONE = ("milestone", "open milestone", "active milestone")
STOPPED = ("stopped",)
NEEDS_YOU = ("needs you",)

_END = r"<!-- end of looptk's block(?: (?P<seal>\w+))? -->"
_POINTER_WITHOUT_BOLD = r"""(?ix)
    (?: \#+ \s* )?
    (?P<label> active \  (?: phase | task ) ) \s*
    (?: : (?P<value> .* ) | \s* $ )
"""
_NEAR = 12
"""How many lines below the pointer a person's milestone may be."""


def end_line(seal: str | None = None) -> str:
    """Return the block's last line. A seal is the file's checksum when a note was written."""
    if seal:
        return f"<!-- end of looptk's block {seal} -->"
    return "<!-- end of looptk's block -->"


class Layout:
    def __init__(self, data: bytes, name: str) -> None:
        self.text = Markdown(data, name)
        prose = list(self.text.prose())
        self.block, self.seal = _find_block(prose)
        self._fields: dict[int, Field] = {}
        for index, line in prose:
            field = labelled(line) or _pointer_without_bold(line)
            if field:
                self._fields[index] = field
        self.pointer = self._first(ACTIVE, range(len(self.text)))
        """The index of the line that counts as the pointer, in the block or not."""

    def _first(self, labels: tuple[str, ...], within: range) -> int | None:
        for index, field in self._fields.items():
            if field.label in labels and index in within:
                return index
        return None

    def _value_at(self, index: int | None) -> str:
        if index is None:
            return ""
        return self._fields[index].value

    def pointer_value(self) -> str:
        """Return what the pointer says, which may wrap, or start on a later line."""
        if self.pointer is None:
            return ""
        value = self._value_at(self.pointer)
        index = self.pointer + 1
        if not value and not self.text[index].strip():
            index += 1
        while _continues_a_value(self.text[index].strip()):
            value = f"{value} {self.text[index].strip()}".strip()
            index += 1
        return value

    def pointer_is_bare(self) -> bool:
        """Return whether there is a pointer, and it is one word with nothing after it."""
        if self.pointer is None:
            return False
        value = self.pointer_value()
        return " " not in value and self.text[self.pointer].strip().endswith(value)

    def line_in_block(self, labels: tuple[str, ...]) -> int | None:
        """Return the index of the block's first field with one of these labels."""
        return self._first(labels, self.block)

    def value_in_block(self, labels: tuple[str, ...]) -> str:
        return self._value_at(self.line_in_block(labels))

    def milestone(self) -> str:
        """Return the milestone that the block names, else the one that a person wrote."""
        ours = self.value_in_block(MILESTONE)
        if ours:
            return ours
        # History piles up below the pointer, and names old milestones.
        last = len(self.text) if self.pointer is None else self.pointer + _NEAR
        return self._value_at(self._first(MILESTONE, range(last + 1)))

    def checksum(self) -> str:
        """Return a digest of all but white space and the line that holds the seal."""
        seal_line = self.block.stop - 1
        lines = [self.text[index] for index in range(len(self.text)) if index != seal_line]
        words = "".join(lines).split()
        return digest("".join(words))[:8]


def _find_block(prose: list[tuple[int, str]]) -> tuple[range, str | None]:
    """Return the block's lines and its seal. The range is empty if there is no whole block."""
    begin = None
    for index, line in prose:
        if begin is None:
            if line.strip() == BEGIN:
                begin = index
            continue
        end = re.fullmatch(_END, line.strip())
        if end:
            return range(begin, index + 1), end["seal"]
    return range(0), None


def _pointer_without_bold(line: str) -> Field | None:
    found = re.match(_POINTER_WITHOUT_BOLD, line)
    if not found:
        return None
    value = found["value"] or ""
    return Field(found["label"].lower(), value.strip())


def _continues_a_value(line: str) -> bool:
    if not line or labelled(line):
        return False
    return not line.startswith(("<!--", "#", "---"))
