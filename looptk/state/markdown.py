"""A Markdown file as lines, written back in the encoding and line ends that it came in."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from looptk.errors import FileError
from looptk.state.encoding import encoding_of
from looptk.text import one_line

_LINE_END = r"\r\n|\r|\n"
_LINE = rf"[^\r\n]*(?:{_LINE_END})|[^\r\n]+"
_FENCE = r" {0,3}(`{3,}(?!.*`)|~{3,})"
_FIELD = r"""(?x)
    \s* (?: [-*+] \s+ )?                          # it may be an item of a list
    (?: \*\* | __ )
    (?P<label> [A-Za-z] [A-Za-z\ \xa0]*? ) \s*
    (?: : \s? (?: \*\* | __ )                     # the bold ends after the colon,
      | (?: \*\* | __ ) :                         # before it,
      | :                                         # or later in the line
    )
    (?P<value> .* )
"""
_START_OF_A_TAG = r"(?<!\\)<(?=[!/A-Za-z])"
_START_OF_A_FIELD = r"\*\*(?=[A-Za-z ]+:)"
_CHARACTER_REFERENCE = r"&#([0-9]{1,7});"


class Markdown:
    def __init__(self, data: bytes, name: str) -> None:
        self._encoding = encoding_of(data)
        body = data.removeprefix(self._encoding.mark)
        try:
            text = body.decode(self._encoding.codec, self._encoding.errors)
        except UnicodeError as error:
            raise self._encoding.damaged(name, error) from None
        if "\0" in text:
            problem = "is not text, or is UTF-16 with no byte order mark. Save it as UTF-8."
            raise FileError(name, None, problem)
        self._lines: list[str] = re.findall(_LINE, text)
        first_line_end = re.search(_LINE_END, text)
        self._newline = first_line_end[0] if first_line_end else "\n"

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: int) -> str:
        """Return a line without its end. Outside the file, every line is empty."""
        if 0 <= index < len(self._lines):
            return self._lines[index].rstrip("\r\n")
        return ""

    def prose(self) -> Iterator[tuple[int, str]]:
        """Yield each line, with its index, that is outside a fenced block: those quote anything."""
        index = 0
        while index < len(self):
            opening = re.match(_FENCE, self[index])
            if opening:
                index = self._end_of_fence(index, opening[1])
            else:
                yield index, self[index]
            index += 1

    def _end_of_fence(self, start: int, fence: str) -> int:
        """Return the index of the line that closes a fence. One that never closes hides nothing."""
        closing = re.compile(rf" {{0,3}}{fence}{fence[0]}*\s*")
        for index in range(start + 1, len(self)):
            if closing.fullmatch(self[index]):
                return index
        return start

    def replace(self, start: int, end: int, lines: list[str]) -> None:
        """Put these lines in place of those from `start` up to `end`."""
        if lines and start > 0 and not self._lines[start - 1].endswith(("\n", "\r")):
            self._lines[start - 1] += self._newline
        self._lines[start:end] = [self.as_stored(line) + self._newline for line in lines]

    def remove(self, start: int, end: int) -> None:
        """Take out the lines from `start` up to `end`."""
        del self._lines[start:end]

    def rewrite(self, index: int, start: int, end: int, words: str) -> None:
        """Replace part of one line. Unlike `replace`, this keeps its end, or its lack of one."""
        line = self._lines[index]
        self._lines[index] = line[:start] + words + line[end:]

    def paragraph(self, index: int, lines: list[str]) -> None:
        """Insert lines with a blank one on either side."""
        if self[index - 1].strip():
            lines = ["", *lines]
        if self[index].strip():
            lines = [*lines, ""]
        self.replace(index, index, lines)

    def as_stored(self, line: str) -> str:
        """Return the line with a reference, like `&#8594;`, for what the encoding cannot hold."""
        codec = self._encoding.codec
        try:
            line.encode(codec, self._encoding.errors)
        except UnicodeEncodeError:
            return line.encode(codec, "xmlcharrefreplace").decode(codec)
        return line

    def __str__(self) -> str:
        return "\n".join(self[index] for index in range(len(self)))

    def __bytes__(self) -> bytes:
        text = "".join(self._lines)
        return self._encoding.mark + text.encode(self._encoding.codec, self._encoding.errors)


class Field(NamedTuple):
    label: str
    """In lower case."""
    value: str


def labelled(line: str) -> Field | None:
    """Return the parts of a line like `**Label:** value`, or None for any other line."""
    found = re.match(_FIELD, line)
    if not found:
        return None
    label = " ".join(found["label"].lower().split())
    return Field(label, found["value"].strip())


def inert(text: str, width: int = 2000) -> str:
    """Spell text for the rest of a line, so that it opens no comment, tag or field of its own."""
    line = one_line(text, width)
    line = re.sub(_START_OF_A_TAG, r"\\<", line)
    return re.sub(_START_OF_A_FIELD, r"\\*\\*", line)


def without_references(text: str) -> str:
    """Undo `Markdown.as_stored`."""

    def character(reference: re.Match[str]) -> str:
        return chr(min(int(reference[1]), sys.maxunicode))

    return re.sub(_CHARACTER_REFERENCE, character, text)
