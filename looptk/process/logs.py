"""A command's output, kept within bounds on disk and in memory."""

import contextlib
import os
from pathlib import Path
from typing import BinaryIO

from looptk.masking import Mask

LARGEST_LOG = 4 << 20
_TAIL = 64 << 10


class Log:
    """Appends to a file, of which only the current and the previous few megabytes are kept."""

    def __init__(self, path: Path | None, mask: Mask | None = None) -> None:
        self._path = path
        self._mask = mask
        self._file: BinaryIO | None = None
        self._tail = b""
        self._unfinished_line = b""

    def write(self, data: bytes) -> None:
        if not self._mask:
            self._keep(data)
            return
        # A value may arrive in two pieces, so only whole lines are masked.
        lines, line_end, rest = (self._unfinished_line + data).rpartition(b"\n")
        self._keep_masked(lines + line_end)
        self._unfinished_line = rest
        if len(rest) > _TAIL:
            self.flush()

    def flush(self) -> None:
        """Take in a last line that has no end."""
        self._keep_masked(self._unfinished_line)
        self._unfinished_line = b""

    def _keep_masked(self, data: bytes) -> None:
        if self._mask and data:
            self._keep(os.fsencode(self._mask.text(os.fsdecode(data))))

    def _keep(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-_TAIL:]
        if self._path:
            # A log is history, and losing it must not fail the work.
            with contextlib.suppress(OSError):
                self._append(self._path, data)

    def _append(self, path: Path, data: bytes) -> None:
        if not self._file:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("ab", buffering=0)
        self._file.write(data)
        if self._file.tell() > LARGEST_LOG:
            self._close_file()
            path.replace(path.with_name(f"{path.name}.1"))
            path.touch()

    def close(self) -> None:
        self.flush()
        self._close_file()

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    @property
    def tail(self) -> str:
        """The end of what has been written."""
        return self._tail.decode(errors="replace")


class Follower:
    """Reads what has been added to a Log, across its rotations."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def read(self) -> bytes:
        """Return what has been written since the last call."""
        data = b""
        if self._file:
            data = self._file.read()
        with contextlib.suppress(FileNotFoundError):
            if not self._has_the_current_file():
                data += self._move_to_the_current_file()
        return data

    def _has_the_current_file(self) -> bool:
        if not self._file:
            return False
        return os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())

    def _move_to_the_current_file(self) -> bytes:
        """Return the rest of the file that was rotated away, and all of the new one."""
        current = self._path.open("rb")
        rest = b""
        if self._file:
            rest = self._file.read()
            self._file.close()
        self._file = current
        return rest + current.read()
