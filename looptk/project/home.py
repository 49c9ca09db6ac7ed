"""The home checkout: the worktree that has trunk checked out, and so holds the live files.

A person switches branch whenever they like, so which worktree that is, if any, is asked each time.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from looptk.errors import HomeNotReady
from looptk.git import commits
from looptk.git.occupants import occupants
from looptk.git.repository import Worktree, git_dir, head_of
from looptk.project.trunk_branch import TrunkBranch
from looptk.state import files

_REFTABLE_HEAD = "refs/heads/.invalid"
# In seconds.
_OPERATION_PATIENCE = 10
_CHECKOUT_PATIENCE = 2
_SWITCH_START = 0.05
_POLL = 0.02


class HomeCheckout:
    def __init__(self, trunk: TrunkBranch, worktrees: Sequence[Worktree]) -> None:
        self.trunk = trunk
        self._repository = trunk.repository
        self._main = next((tree.path for tree in worktrees if tree.present), worktrees[0].path)
        self._last = self._on_trunk(worktrees)
        self._filtered: dict[str, bool] = {}

    def _on_trunk(self, worktrees: Sequence[Worktree]) -> Worktree | None:
        on_trunk = (tree for tree in worktrees if tree.branch == self.trunk.name)
        return next((tree for tree in on_trunk if tree.present), None)

    @property
    def worktree(self) -> Worktree | None:
        """None while trunk is checked out nowhere."""
        last = self._last
        if last and head_of(git_dir(last.path)) in (self.trunk.ref, _REFTABLE_HEAD):
            return last
        if not self._repository.is_checked_out(self.trunk.ref):
            return None
        found = self._on_trunk(self._repository.worktrees())
        self._last = found or last
        return found

    @property
    def exists(self) -> bool:
        return self.worktree is not None

    def is_at(self, path: Path) -> bool:
        home = self.worktree
        return home is not None and home.path == path

    @property
    def path(self) -> Path:
        """Home; else the worktree that last was, or the main one. The person's tools are there."""
        found = self.worktree or self._last
        if found and found.present:
            return found.path
        return self._main

    def require_ready(self) -> Path:
        """Return `path`, unless a person is in the middle of a merge or a rebase on trunk."""
        deadline = time.monotonic() + _OPERATION_PATIENCE
        while busy := self._busy_with_trunk():
            operation = busy.under_way
            is_running = "git" in occupants(busy.path) and time.monotonic() < deadline
            if operation and not is_running and busy.under_way:
                advice = "Finish or abort it first."
                raise HomeNotReady(f"{busy.path} is in the middle of {operation}. {advice}")
            time.sleep(_POLL)
        return self.path

    def _busy_with_trunk(self) -> Worktree | None:
        home = self.worktree
        if home:
            return home if home.under_way else None
        if not any(map(self._is_rebasing_trunk, self._repository.git_dirs())):
            return None
        for tree in self._repository.worktrees():
            if tree.present and self._is_rebasing_trunk(git_dir(tree.path)):
                return tree
        return None

    def _is_rebasing_trunk(self, folder: Path) -> bool:
        """A rebase detaches HEAD, and would fail at its end if the branch had moved."""
        for operation in ("rebase-merge", "rebase-apply"):
            name = files.read(folder / operation / "head-name") or b""
            if os.fsdecode(name).strip() == self.trunk.ref:
                return True
        return False

    def require_checked_out(self) -> Path:
        """Return home's path, for a command that writes files for the person to commit."""
        path = self.require_ready()
        if self.exists:
            return path
        name = self.trunk.name
        raise HomeNotReady(
            f"Trunk, {name}, is not checked out. Run: git switch {name}. "
            "Or give looptk a trunk of its own: looptk init --trunk NAME"
        )

    def wait_for_git(self) -> None:
        """Let a `git switch`, `stash` or `reset` that has just begun finish with the files."""
        lock = git_dir(self.path) / "index.lock"
        while _is_new_and_gits(lock):
            time.sleep(_POLL)
            if not lock.exists():
                time.sleep(_POLL)  # HEAD moves a moment after the index

    def wait_for_a_switch(self) -> None:
        """Let a `git switch` finish that has read where trunk was, and not yet taken its lock."""
        time.sleep(_SWITCH_START)
        self.wait_for_git()

    def read(self, path: str) -> bytes | None:
        """Return the live copy of a file: home's, or with no home, trunk's."""
        self.wait_for_git()
        home = self.worktree
        if home:
            return files.read(home.path / path)
        data = self._repository.read(self.trunk.ref, path)
        if data and path not in self._filtered:
            self._filtered[path] = bool(commits.filtered(self.path, [path]))
        if data and self._filtered[path]:
            return commits.as_checked_out(self.path, self.trunk.ref, path)
        return data

    def has(self, path: str) -> bool:
        home = self.worktree
        if home:
            return (home.path / path).exists()
        return self._repository.read(self.trunk.ref, path) is not None

    def real_path(self, path: str) -> str:
        """Return a path with its links followed: an edit must reach the file that git tracks."""
        root = self.path
        return os.path.relpath((root / path).resolve(), root.resolve())


def _is_new_and_gits(lock: Path) -> bool:
    """git's own is empty until it is done with the files, and looptk's never is."""
    try:
        facts = lock.stat()
    except OSError:
        return False
    return not facts.st_size and 0 <= time.time() - facts.st_mtime + 1 < _CHECKOUT_PATIENCE + 1
