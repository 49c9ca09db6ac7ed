"""Takes out of the project's own files what `init` put in. A person commits that."""

import contextlib
from pathlib import Path

from looptk.commands.init import interactive, unhooking
from looptk.config import FILE
from looptk.git.command import git
from looptk.project.project import Project
from looptk.referee.commit_hooks.pre_commit_config import CONFIG
from looptk.state import files


def clear(project: Project) -> tuple[list[str], list[str]]:
    """Return the paths that were changed, and words for those that stay."""
    home = project.home.path
    changed = [CONFIG] if unhooking.remove(home) else []
    stays = []
    for path, without in interactive.removals(project.home.read).items():
        before = project.home.read(path)
        after = without(before) if before is not None else None
        if after != before:
            _set(home, path, after)
            changed.append(path)
        elif before and b"looptk" in before:
            stays.append(f"{path} has been edited")

    # Last, since it may say where trunk and the other files are.
    settings = project.home.read(FILE)
    if settings is not None and _is_committed(project, FILE):
        _set(home, FILE, None)
        changed.append(FILE)
    elif settings is not None:
        stays.append(f"{FILE} is in no commit as it stands")
    return changed, stays


def _is_committed(project: Project, path: str) -> bool:
    is_on_trunk = project.repository.objects.entry(project.trunk.tip(), path) is not None
    return is_on_trunk and not git(project.home.path, "status", "--porcelain", "--", path)


def _set(home: Path, path: str, content: bytes | None) -> None:
    file = home / path
    if content is not None:
        files.write(file, content)
        return
    file.unlink()
    with contextlib.suppress(OSError):
        for folder in Path(path).parents[:-1]:
            (home / folder).rmdir()
