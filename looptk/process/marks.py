"""A file for each command under way, by which a later looptk finds what a dead one left running."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def recorded(folder: Path, mark: str) -> Iterator[None]:
    """Keep a file for the mark, locked as long as this process lives to look after the command."""
    path = folder / mark
    folder.mkdir(parents=True, exist_ok=True)
    with path.open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(_identity(file.fileno()))
        yield
        path.unlink(missing_ok=True)


def abandoned(folder: Path) -> Iterator[str]:
    """Yield the marks whose looptk has died, and forget each once the caller has dealt with it."""
    for path in folder.glob("*"):
        with contextlib.suppress(FileNotFoundError, BlockingIOError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if file.read() == _identity(file.fileno()):
                yield path.name
            path.unlink()


def _identity(descriptor: int) -> bytes:
    """Return what tells a file from a copy of it.

    A copy of the repository has the file without its lock, and the command is still the original's.
    """
    return b"%d" % os.fstat(descriptor).st_ino
