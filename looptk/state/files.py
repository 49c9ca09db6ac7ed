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
_SHORTEST_POLL = 0.005
_LONGEST_POLL = 1.0
_MOST_REWRITES = 20


def file_lock(path: Path) -> "BaseFileLock":
    """Return an OS lock, which dies with its holder. One object is re-entrant within a thread."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path)


@contextlib.contextmanager
def holding(lock: "BaseFileLock") -> Iterator[None]:
    """Wait for the lock, and hold it for the block."""
    start = time.monotonic()
    while not _try_to_acquire(lock):
        waited = time.monotonic() - start
        if waited > _PATIENCE:
            raise LooptkError(
                f"Another looptk has held {lock.lock_file} for {_PATIENCE} s. See what it is doing."
            )
        # filelock polls at one rate, and many waiters that poll fast take the processor from the
        # holder.
        time.sleep(min(_SHORTEST_POLL + waited / 4, _LONGEST_POLL))
    try:
        yield
    finally:
        lock.release()


def _try_to_acquire(lock: "BaseFileLock") -> bool:
    from filelock import Timeout

    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


def read(path: Path) -> bytes | None:
    """Return a file's content, or None if there is no such file."""
    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > LARGEST:
                problem = f"is over {LARGEST >> 20} MB. Move finished work to another file."
                raise FileError(str(path), None, problem)
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def update(path: Path, splice: Callable[[bytes | None], bytes | None]) -> None:
    """Replace a file whole, keeping its mode and any link to it.

    Editors, rtmx and git take no lock. If one saves while the new content is being written, or a
    `git clean` removes that, the splice is done again.
    """
    path = path.resolve()
    for _ in range(_MOST_REWRITES):
        before = read(path)
        after = splice(before)
        if after is None or after == before:
            return
        with _written_beside(path, after) as temporary:
            with contextlib.suppress(FileNotFoundError):
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))
            if read(path) == before and _is_placed(os.replace, temporary, path):
                return
    problem = "keeps changing while looptk writes it. Stop the program that is saving it."
    raise FileError(str(path), None, problem)


def write(path: Path, content: bytes) -> None:
    """Replace a file as `update` does, whatever it holds."""
    update(path, lambda _: content)


def publish(path: Path, content: bytes) -> None:
    """Create a file whole. Raises FileExistsError if anyone, under any lock or none, was first."""
    for _ in range(_MOST_REWRITES):
        with _written_beside(path, content) as temporary:
            if _is_placed(os.link, temporary, path):
                return
    raise FileError(str(path), None, "keeps being removed while looptk writes it.")


def _is_placed(place: Callable[[Path, Path], None], temporary: Path, path: Path) -> bool:
    try:
        place(temporary, path)
    except FileNotFoundError:
        return False
    return True


@contextlib.contextmanager
def _written_beside(path: Path, content: bytes) -> Iterator[Path]:
    # Writers hold the lock, so one name is enough, and the next write replaces what a kill leaves.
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
