"""The home checkout: the worktree that has trunk checked out, and so holds the live files."""

import os
from dataclasses import dataclass
from pathlib import Path

from looptk.errors import HomeNotReady
from looptk.git.repository import Worktree, git_dir
from looptk.project.trunk_branch import TrunkBranch
from looptk.state import files

_REFTABLE_HEAD = b"ref: refs/heads/.invalid"


@dataclass(frozen=True)
class HomeCheckout:
    trunk: TrunkBranch
    worktree: Worktree | None
    """None if trunk was checked out nowhere when the command started."""

    @property
    def exists(self) -> bool:
        return self.worktree is not None

    @property
    def path(self) -> Path:
        if not self.worktree:
            raise HomeNotReady(self._why_not_ready())
        return self.worktree.path

    def require_ready(self) -> Path:
        """Return home's path, as long as it is still on trunk and not in the middle of anything."""
        head = (files.read(git_dir(self.path) / "HEAD") or b"").strip()
        is_on_trunk = head in (os.fsencode(f"ref: {self.trunk.ref}"), _REFTABLE_HEAD)
        if not is_on_trunk or (self.worktree and self.worktree.under_way):
            raise HomeNotReady(self._why_not_ready())
        return self.path

    def _why_not_ready(self) -> str:
        present = (tree for tree in self.trunk.repository.worktrees() if tree.present)
        main = self.worktree or next(present, None)
        if main and main.under_way:
            return f"{main.path} is in the middle of {main.under_way}. Finish or abort it first."
        where = ""
        if main and not self.worktree:
            where = f" ({main.path} is on {main.branch or 'a detached HEAD'})"
        name = self.trunk.name
        return (
            f"Trunk, {name}, is not checked out{where}. Run: git switch {name}. "
            "Or give looptk a trunk of its own: looptk init --trunk NAME"
        )

    def read(self, path: str) -> bytes | None:
        """Return the live copy of a file: home's, or with no home, trunk's."""
        if self.exists:
            return files.read(self.path / path)
        return self.trunk.repository.read(self.trunk.ref, path)

    def has(self, path: str) -> bool:
        if self.exists:
            return (self.path / path).exists()
        return self.read(path) is not None

    def real_path(self, path: str) -> str:
        """Return a path with its links followed: an edit must reach the file that git tracks."""
        if not self.exists:
            return path
        return os.path.relpath((self.path / path).resolve(), self.path.resolve())
