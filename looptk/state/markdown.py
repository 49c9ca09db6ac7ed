"""A Markdown file as lines, written back in the encoding and line ends that it came in."""

import re
from collections.abc import Iterator

from looptk.errors import FileError
from looptk.text import encoding_of, one_line

_FENCE = r" {0,3}(`{3,}(?!.*`)|~{3,})"


class Markdown:
    def __init__(self, data: bytes, name: str) -> None:
        self._mark, self._codec = encoding_of(data)
        self._errors = "strict" if self._codec.startswith("utf-16") else "surrogateescape"
        try:
            text = data[len(self._mark) :].decode(self._codec, self._errors)
        except UnicodeError as error:
            raise FileError(
                name, None, f"is not whole {self._codec} text ({error}). Save it again."
            ) from None
        if "\0" in text:
            raise FileError(
                name, None, "is not text, or is UTF-16 with no byte order mark. Save it as UTF-8."
            )
        self._lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
        self._newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: int) -> str:
        """A line without its end; empty outside the file."""
        return self._lines[index].rstrip("\r\n") if 0 <= index < len(self._lines) else ""

    def prose(self) -> Iterator[tuple[int, str]]:
        """The lines outside fenced blocks, which may quote anything. A fence that never closes hides nothing."""
        index = 0
        while index < len(self):
            if opening := re.match(_FENCE, self[index]):
                closing = re.compile(rf" {{0,3}}{opening[1]}{opening[1][0]}*\s*")
                index = next(
                    (n for n in range(index + 1, len(self)) if closing.fullmatch(self[n])), index
                )
            else:
                yield index, self[index]
            index += 1

    def replace(self, start: int, end: int, lines: list[str]) -> None:
        if lines and start > 0 and not self._lines[start - 1].endswith(("\n", "\r")):
            self._lines[start - 1] += self._newline
        self._lines[start:end] = [self._held(line) + self._newline for line in lines]

    def paragraph(self, index: int, lines: list[str]) -> None:
        """Insert lines with a blank one on either side."""
        before, after = [""] * bool(self[index - 1].strip()), [""] * bool(self[index].strip())
        self.replace(index, index, before + lines + after)

    def _held(self, line: str) -> str:
        try:
            line.encode(self._codec, self._errors)
        except UnicodeEncodeError:
            return line.encode(self._codec, "xmlcharrefreplace").decode(self._codec)
        return line

    def __bytes__(self) -> bytes:
        return self._mark + "".join(self._lines).encode(self._codec, self._errors)


def labelled(line: str) -> tuple[str, str] | None:
    """The lower-cased label and the value of `**Label:** value`, wherever the bold ends."""
    found = re.match(
        r"\s*(?:[-*+]\s+)?(?:\*\*|__)([A-Za-z][A-Za-z \xa0]*?)\s*(?::\s?(?:\*\*|__)|(?:\*\*|__):|:)(.*)",
        line,
    )
    return (" ".join(found[1].lower().split()), found[2].strip()) if found else None


def inert(text: str, width: int = 2000) -> str:
    """Text for the rest of a line that cannot open a comment, a tag or a field of its own."""
    return re.sub(
        r"\*\*(?=[A-Za-z ]+:)",
        r"\\*\\*",
        re.sub(r"(?<!\\)<(?=[!/A-Za-z])", r"\\<", one_line(text, width)),
    )
