"""The lock, and reads and writes that a kill cannot leave half done."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.errors import FileError, LooptkError

if TYPE_CHECKING:
    from filelock import BaseFileLock

LARGEST = 256 << 20
TEMPORARY = ".looptk-new"
_PATIENCE = 300
_SHORTEST_POLL, _LONGEST_POLL = 0.005, 1.0


def file_lock(path: Path) -> "BaseFileLock":
    """An OS lock, which dies with its holder. One object is re-entrant within a thread."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path)


@contextlib.contextmanager
def holding(lock: "BaseFileLock") -> Iterator[None]:
    from filelock import Timeout

    start = time.monotonic()
    while True:
        with contextlib.suppress(Timeout):
            lock.acquire(blocking=False)
            break
        waited = time.monotonic() - start
        if waited > _PATIENCE:
            raise LooptkError(
                f"Another looptk has held {lock.lock_file} for {_PATIENCE} s. See what it is doing."
            )
        # filelock polls at one rate, and many waiters that poll fast take the processor from the holder.
        time.sleep(min(_SHORTEST_POLL + waited / 4, _LONGEST_POLL))
    try:
        yield
    finally:
        lock.release()


def read(path: Path) -> bytes | None:
    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > LARGEST:
                raise FileError(
                    str(path),
                    None,
                    f"is over {LARGEST >> 20} MB. Move finished work to another file.",
                )
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def update(path: Path, splice: Callable[[bytes | None], bytes | None]) -> None:
    """Replace a file whole, keeping its mode and any link to it.

    Editors and rtmx take no lock. If one saves while the new content is being written, the splice is done again.
    """
    path = path.resolve()
    for _ in range(20):
        before = read(path)
        after = splice(before)
        if after is None or after == before:
            return None
        with _beside(path, after) as temporary:
            with contextlib.suppress(FileNotFoundError):
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))
            if read(path) == before:
                return os.replace(temporary, path)
    raise FileError(
        str(path),
        None,
        "keeps changing while looptk writes it. Stop the program that is saving it.",
    )


def write(path: Path, content: bytes) -> None:
    update(path, lambda _: content)


def publish(path: Path, content: bytes) -> None:
    """Create a file whole. Raises FileExistsError if anyone, under any lock or none, was first."""
    with _beside(path, content) as temporary:
        os.link(temporary, path)


@contextlib.contextmanager
def _beside(path: Path, content: bytes) -> Iterator[Path]:
    # Writers hold the lock, so one name is enough, and what a kill leaves is overwritten by the next write.
    temporary = path.with_name(f".{path.name}{TEMPORARY}")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary.unlink(missing_ok=True)
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)
