"""The folders that tasks' checkouts, and what is kept of them, go in."""

import glob
import itertools
import json
from collections.abc import Collection, Iterator
from pathlib import Path

from looptk.project.project import Project
from looptk.state import files

_USED_FOLDERS = "checkouts.json"


def free_path(usual: Path, registered: Collection[Path] = ()) -> Path:
    """Return the usual path, or a numbered one if something else stands there."""
    path = usual
    numbers = itertools.count(1)
    while path in registered or (path.exists() and any(path.iterdir())):
        path = usual.with_name(f"{usual.name}={next(numbers)}")
    return path


def new_checkout(project: Project, key: str) -> Path:
    """Return a free path for a task's checkout. The caller holds the lock."""
    used = _used_folders(project)
    if project.checkouts_folder not in used:
        names = [str(folder) for folder in [*used, project.checkouts_folder] if folder.exists()]
        content = json.dumps([*names, str(project.checkouts_folder)])
        files.write(project.runtime / _USED_FOLDERS, content.encode())
    registered = {tree.path for tree in project.repository.worktrees()}
    return free_path(project.checkouts_folder / "tasks" / key, registered)


def checkouts(project: Project, key: str | None = None) -> Iterator[Path]:
    """Yield the paths at which one task's checkout, or any task's, may be.

    One may be in the folder that was in use before the repository moved, or a setting changed.
    """
    patterns = [glob.escape(key), f"{glob.escape(key)}=*"] if key else ["[!.]*"]
    for folder in folders(project):
        for pattern in patterns:
            yield from sorted((folder / "tasks").glob(pattern))


def folders(project: Project) -> list[Path]:
    return list(dict.fromkeys([project.checkouts_folder, *_used_folders(project)]))


def _used_folders(project: Project) -> list[Path]:
    try:
        return [Path(name) for name in json.loads((project.runtime / _USED_FOLDERS).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
