"""The worktrees of the person's own repository that looptk makes, for a claim by hand."""

import shutil
from pathlib import Path

from looptk.git import trash
from looptk.git.checkouts import Checkout
from looptk.git.repository import Repository, Worktree, git_dir

# git itself records these, as the reason for a worktree's lock, so they hold whenever a kill falls.
PREPARING = "looptk is preparing this"
REMOVING = "looptk is removing this"


def add(repository: Repository, path: Path, branch: str) -> Checkout:
    """Register an empty worktree. Callers hold the lock: git cannot change two at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ("worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", PREPARING)
    repository.git(*command, path, branch)
    return Checkout(path)


def is_half_made(worktree: Worktree) -> bool:
    """Return whether looptk began to prepare or remove this worktree, and has not finished."""
    return worktree.locked in (PREPARING, REMOVING)


def is_looptks(worktree: Worktree) -> bool:
    """Return whether looptk made this worktree, or began to."""
    if is_half_made(worktree):
        return True
    return worktree.present and Checkout(worktree.path).preparation is not None


def remove(repository: Repository, worktree: Worktree) -> None:
    """Delete a worktree that looptk made, or only git's record of one whose folder is gone."""
    if worktree.present:
        (git_dir(worktree.path) / "locked").write_text(REMOVING)
    if worktree.present or is_half_made(worktree):
        trash.discard(worktree.path, slowly=Checkout(worktree.path).is_large)

    if worktree.path.exists():
        # git will not drop the record while something else stands at the path.
        _delete_record(repository, worktree.path)
    else:
        repository.git("worktree", "remove", "--force", "--force", worktree.path)


def _delete_record(repository: Repository, checkout: Path) -> None:
    for link in (repository.common / "worktrees").glob("*/gitdir"):
        record = link.parent
        linked_to = (record / link.read_text().strip()).resolve()
        if linked_to == checkout / ".git":
            shutil.rmtree(record)
