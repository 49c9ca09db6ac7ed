"""Reconnects looptk's worktrees after the repository was moved or copied.

git links a worktree and its record by absolute paths. `git worktree repair` would not do: in a copy it takes the
original's worktrees over.
"""

import os
import shutil
from pathlib import Path

from looptk.git import checkouts
from looptk.git.repository import git_dir
from looptk.project.project import Project
from looptk.state import files


def reconnect(project: Project) -> None:
    if not _disconnected(project):
        return
    with project.locked():
        for record, old in _disconnected(project).items():
            usual = project.folder / old.parent.name / old.name
            if found := next(
                (place for place in (usual, old) if _is_adrift(place, record.name)), None
            ):
                # In this order, a kill between the two leaves the checkout adrift still.
                files.write(record / "gitdir", os.fsencode(found / ".git") + b"\n")
                files.write(found / ".git", b"gitdir: " + os.fsencode(record) + b"\n")
                # A gate's checkout holds no work, and is never looked for at the old place.
                if found != usual and found.parent.name == "gates":
                    tree = next(
                        tree for tree in project.repository.worktrees() if tree.path == found
                    )
                    checkouts.remove(project.repository, tree)
            elif (old / ".git").exists():
                shutil.rmtree(record)


def _disconnected(project: Project) -> dict[Path, Path]:
    """git's records of looptk's checkouts, each with the place that it names, where that does not name it back."""
    found = {}
    for record in (project.repository.common / "worktrees").glob("*"):
        reason = (files.read(record / "locked") or b"").decode(errors="replace").strip()
        ours = (record / "looptk-prepared").exists() or reason in (
            checkouts.PREPARING,
            checkouts.REMOVING,
        )
        if ours and (place := _checkout_of(record)) and git_dir(place) != record:
            found[record] = place
    return found


def _checkout_of(record: Path) -> Path | None:
    link = files.read(record / "gitdir")
    return (record / os.fsdecode(link).removesuffix("\n")).resolve().parent if link else None


def _is_adrift(checkout: Path, name: str) -> bool:
    """It was made under a record of this name, and no repository owns it now."""
    record = git_dir(checkout)
    return (
        (checkout / ".git").is_file() and record.name == name and _checkout_of(record) != checkout
    )
