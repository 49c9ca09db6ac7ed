"""Reconnects the worktrees that were claimed by hand, after the repository was moved or copied.

git links a worktree and its record by absolute paths. `git worktree repair` would not do: in a copy
it takes the original's worktrees over.
"""

import os
import shutil
from pathlib import Path

from looptk.git import linked
from looptk.git.repository import git_dir
from looptk.project.project import Project
from looptk.state import files


def reconnect(project: Project) -> None:
    """Link each worktree that looptk made to its record again, if the two have come apart."""
    common = project.repository.common
    if not _disconnected(common):
        return
    with project.lock.held():
        for record, old_path in _disconnected(common).items():
            _reconnect_one(project, record, old_path)


def _reconnect_one(project: Project, record: Path, old_path: Path) -> None:
    usual_path = project.checkouts_folder / old_path.parent.name / old_path.name
    found = next((path for path in (usual_path, old_path) if _is_adrift(path, record.name)), None)
    if not found:
        if (old_path / ".git").exists():  # this is a copy, and the original owns that checkout
            shutil.rmtree(record)
        return
    # In this order, a kill between the two leaves the checkout adrift still.
    files.write(record / "gitdir", os.fsencode(found / ".git") + b"\n")
    files.write(found / ".git", b"gitdir: " + os.fsencode(record) + b"\n")


def _disconnected(common: Path) -> dict[Path, Path]:
    """Return git's records of looptk's checkouts that name a path which does not name them back."""
    found = {}
    for record in (common / "worktrees").glob("*"):
        lock_reason = (files.read(record / "locked") or b"").decode(errors="replace").strip()
        is_half_made = lock_reason in (linked.PREPARING, linked.REMOVING)
        if is_half_made or (record / "looptk-prepared").exists():
            path = _checkout_of(record)
            if path and not git_dir(path).is_relative_to(record):
                found[record] = path
    return found


def _checkout_of(record: Path) -> Path | None:
    link = files.read(record / "gitdir")
    if not link:
        return None
    return (record / os.fsdecode(link).removesuffix("\n")).resolve().parent


def _is_adrift(checkout: Path, record_name: str) -> bool:
    """Return whether it was made under a record of this name, and no repository owns it now."""
    record = git_dir(checkout)
    is_linked = (checkout / ".git").is_file()
    return is_linked and record.name == record_name and _checkout_of(record) != checkout
