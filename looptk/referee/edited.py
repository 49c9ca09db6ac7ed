"""A change to one file, as text."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from looptk.git.changes import Change, Entry

Blobs = Callable[[str], bytes]
"""Reads a blob by its id."""

_BYTES_THAT_TELL_A_BINARY_FILE = 8000


class Edited(NamedTuple):
    """A file's text before and after a change."""

    path: str
    old: str
    new: str

    @property
    def added(self) -> list[str]:
        return _lines_only_in(self.new, self.old)

    @property
    def size(self) -> int:
        """The number of lines added and removed."""
        removed = _lines_only_in(self.old, self.new)
        return len(self.added) + len(removed)


def _lines_only_in(text: str, other: str) -> list[str]:
    surplus = Counter(text.splitlines()) - Counter(other.splitlines())
    return list(surplus.elements())


def edited(change: Change, blobs: Blobs) -> Edited:
    old = as_text(content(change.old, blobs))
    new = as_text(content(change.new, blobs))
    return Edited(change.path, old, new)


def content(entry: Entry | None, blobs: Blobs) -> bytes:
    """Return a plain file's bytes, and no bytes for anything else."""
    if entry and entry.is_file:
        return blobs(entry.oid)
    return b""


def as_text(data: bytes | None) -> str:
    """Return a file's text. One that is missing or binary has none."""
    if not data or b"\0" in data[:_BYTES_THAT_TELL_A_BINARY_FILE]:
        return ""
    return data.decode("utf-8-sig", "replace")
