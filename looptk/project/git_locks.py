"""Removes the lock files that a git of looptk's left when it was killed."""

import time
from pathlib import Path

from looptk.git.occupants import occupants
from looptk.git.repository import HEADS, git_dir
from looptk.project.names import BRANCHES, REFS
from looptk.project.trunk_branch import TrunkBranch

# A live git holds a ref's lock for milliseconds, and itself waits a second at most for another's.
_REF_PATIENCE = 1.5
_WORKTREE_PATIENCE = 5


def on_our_refs(common: Path) -> list[Path]:
    """Return the lock files of the refs that only looptk writes."""
    return [*(common / REFS).rglob("*.lock"), *(common / HEADS / BRANCHES).glob("*.lock")]


def clear_on_refs(trunk: TrunkBranch) -> None:
    """Remove the locks on looptk's refs and trunk. Call this only after a looptk has died."""
    common = trunk.repository.common
    shared = [common / f"{trunk.ref}.lock", common / "packed-refs.lock", common / "HEAD.lock"]
    stamps = {lock: _stamp(lock) for lock in [*on_our_refs(common), *shared]}
    lingering = [lock for lock, stamp in stamps.items() if stamp]
    deadline = time.monotonic() + _REF_PATIENCE
    while lingering and time.monotonic() < deadline:
        time.sleep(0.02)
        lingering = [lock for lock in lingering if _stamp(lock) == stamps[lock]]
    for lock in lingering:
        lock.unlink(missing_ok=True)


def _stamp(lock: Path) -> tuple[int, int] | None:
    """Return what tells a lock from a later one of the same name; None if it is gone."""
    try:
        facts = lock.stat()
    except FileNotFoundError:
        return None
    return facts.st_ino, facts.st_mtime_ns


def clear_in_worktree(checkout: Path) -> None:
    """Remove a worktree's own locks, unless a git stays at work in there.

    git outlives a killed looptk by a moment, and a person's `git commit` holds the index for as
    long as they type.
    """
    deadline = time.monotonic() + _WORKTREE_PATIENCE
    while True:
        locks = list(git_dir(checkout).glob("*.lock"))
        if not locks or "git" not in occupants(checkout):
            break
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)
    for lock in locks:
        lock.unlink(missing_ok=True)
