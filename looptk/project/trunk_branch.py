"""The branch that work lands on: which one it is, and where it points now."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from looptk.config import FILE, Config
from looptk.errors import HomeNotReady
from looptk.git.repository import HEADS, Repository, Worktree, git_dir
from looptk.project.names import BRANCHES
from looptk.state import files
from looptk.text import did_you_mean

_USUAL_NAMES = ("main", "master", "trunk")


@dataclass
class TrunkBranch:
    repository: Repository
    name: str
    last_move: tuple[str, str] | None = None
    """From where and to where this process last moved it."""

    @property
    def ref(self) -> str:
        return HEADS + self.name

    def tip(self) -> str:
        """Return the commit that the branch points at now."""
        tip = self.repository.objects.ref(self.ref)
        if not tip:
            raise HomeNotReady(self.why_missing())
        return tip

    def remember_name(self) -> None:
        """Note an unusual name, for when the person is on a branch that does not give it."""
        file = _name_file(self.repository)
        if self.name not in _USUAL_NAMES or file.exists():
            files.write(file, os.fsencode(self.name))

    def why_missing(self) -> str:
        """Return the message for a trunk that does not exist."""
        branches = [ref.removeprefix(HEADS) for ref in self.repository.refs(HEADS)]
        if not branches:
            return (
                "This repository has no commits yet. "
                "Commit your project first: git add -A && git commit"
            )
        hint = did_you_mean(self.name, branches)
        return (
            f"There is no branch {self.name} to use as trunk.{hint} Name one as `trunk:` in {FILE}."
        )


def peoples_worktrees(repository: Repository, worktrees: Sequence[Worktree]) -> list[Worktree]:
    """Return the worktrees that are present and are not a task's."""

    def is_looptks(tree: Worktree) -> bool:
        is_linked = git_dir(tree.path) != repository.common
        return is_linked and (not tree.branch or tree.branch.startswith(BRANCHES))

    return [tree for tree in worktrees if tree.present and not is_looptks(tree)]


def find_name(
    repository: Repository,
    worktrees: Sequence[Worktree],
    parse: Callable[[bytes | None, str], Config],
) -> str:
    """Return trunk's name: the configured one, else a usual one, else the first worktree's."""
    peoples = peoples_worktrees(repository, worktrees)
    for tree in peoples:
        data = files.read(tree.path / FILE)
        if data and b"trunk" in data:
            shown_as = FILE if tree.path == repository.here else str(tree.path / FILE)
            configured = parse(data, shown_as).trunk
            if configured:
                return configured

    checked_out = peoples[0].branch if peoples else None
    last = _last_name(repository)
    is_checked_out = any(tree.branch == last for tree in peoples)
    if last and not is_checked_out:
        named_there = parse(repository.read(HEADS + last, FILE), FILE).trunk
        if named_there == last:
            return last
    if checked_out and checked_out in _USUAL_NAMES and peoples[0].is_born:
        return checked_out
    existing = repository.refs(*(HEADS + name for name in _USUAL_NAMES))
    for name in _USUAL_NAMES:
        if HEADS + name in existing:
            return name
    return last or checked_out or _USUAL_NAMES[0]


def _name_file(repository: Repository) -> Path:
    return repository.common / "looptk" / "trunk"


def _last_name(repository: Repository) -> str | None:
    """Return the name that trunk had when looptk last wrote, if that branch is still there."""
    name = os.fsdecode(files.read(_name_file(repository)) or b"")
    if name and repository.resolve(HEADS + name):
        return name
    return None
