"""A file for each command under way, by which a later looptk finds what a dead one left running."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def recorded(folder: Path, mark: str) -> Iterator[None]:
    """The file is locked for as long as this process lives to look after the command."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / mark).open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(_identity(file.fileno()))
        yield
        (folder / mark).unlink(missing_ok=True)


def abandoned(folder: Path) -> Iterator[str]:
    """The marks whose looptk has died. Each is forgotten once the caller has dealt with it."""
    for path in folder.glob("*"):
        with contextlib.suppress(FileNotFoundError, BlockingIOError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if file.read() == _identity(file.fileno()):
                yield path.name
            path.unlink()


def _identity(descriptor: int) -> bytes:
    # A copy of the repository has the file without its lock, and the command is still the original's.
    return b"%d" % os.fstat(descriptor).st_ino
