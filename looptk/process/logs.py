"""A command's output, kept within bounds on disk and in memory."""

import contextlib
import os
from pathlib import Path
from typing import BinaryIO

LARGEST_LOG = 4 << 20
_TAIL = 64 << 10


class Log:
    """Appends to a file, of which only the current and the previous few megabytes are kept."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._tail = b""

    def write(self, data: bytes) -> None:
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
            self.close()
            path.replace(path.with_name(f"{path.name}.1"))
            path.touch()

    def close(self) -> None:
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
