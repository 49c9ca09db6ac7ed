"""Output kept within bounds, on disk and in memory."""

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
        if not self._path:
            return
        # A log is history, and losing it must not fail the work.
        with contextlib.suppress(OSError):
            if not self._file:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._file = self._path.open("ab", buffering=0)
            self._file.write(data)
            if self._file.tell() > LARGEST_LOG:
                self.close()
                self._path.replace(self._path.with_name(self._path.name + ".1"))
                self._path.touch()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    @property
    def tail(self) -> str:
        return self._tail.decode(errors="replace")


class Follower:
    """Reads what has been added to a Log, across its rotations."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def read(self) -> bytes:
        data = self._file.read() if self._file else b""
        with contextlib.suppress(FileNotFoundError):
            if not self._file or not os.path.samestat(
                os.fstat(self._file.fileno()), self._path.stat()
            ):
                newer = self._path.open("rb")
                if self._file:
                    data += self._file.read()
                    self._file.close()
                self._file = newer
                data += newer.read()
        return data
