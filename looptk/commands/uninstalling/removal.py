"""Takes looptk out of a repository. The three files stay, and so does work that has not landed."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from looptk import log
from looptk.commands.followups import require_person
from looptk.commands.uninstalling import project_files, running, work
from looptk.errors import Refusal
from looptk.git import lending, spare, trash
from looptk.loop import recovery
from looptk.project import run_lock, stashes
from looptk.project.names import REFS
from looptk.project.project import Project
from looptk.project.worktrees import places
from looptk.referee.pool import GATES, OTHER_USES
from looptk.trunk.bypass import TrunkWatch


@dataclass
class Removed:
    removed: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """The files of the project's that a person is to commit."""
    branches: list[str] = field(default_factory=list)
    """Those that hold work which has not landed."""
    kept: list[str] = field(default_factory=list)
    """What else stays, and why."""


def uninstall(project: Project, discard: bool = False) -> Removed:
    require_person("uninstall")
    home = project.home.require_checked_out()
    project.home.require_ready()
    _require_elsewhere(project, home)
    done = Removed(removed=running.end_all(project))
    with run_lock.exclusively(project.runtime, "uninstall"):
        recovery.recover(project, TrunkWatch(project))
        with project.lock.writing():
            done.branches = work.put_away(project, discard)
            done.kept += _remove_checkouts(project, discard)
            _remove_refs(project)
            done.changed, stays = project_files.clear(project)
            done.kept += stays
    _remove_from_the_git_folder(project)
    done.removed += ["hooks", "worktrees", "refs", "settings", "logs and caches"]
    return done


def _require_elsewhere(project: Project, home: Path) -> None:
    here = project.repository.here
    if here and here != home and here.is_relative_to(project.checkouts_folder):
        raise Refusal(f"This folder would be removed. Run it in {home}.")


def _remove_checkouts(project: Project, discard: bool) -> list[str]:
    """Return words for what stays. The folder may be one that other things are in too."""
    stays = []
    for folder in places.folders(project):
        for use in (GATES, *OTHER_USES):
            for path in lending.borrowers(project.repository, folder / use):
                trash.delete(path)
        spare.remove(folder)
        trash.empty(folder)
        if discard:
            trash.delete(folder / "kept")
        for inner in (*(folder / name for name in (GATES, *OTHER_USES, "tasks", "kept")), folder):
            with contextlib.suppress(OSError):
                inner.rmdir()
        stays += [f"{path} may hold work of yours" for path in sorted(folder.glob("*"))]
    return stays


def _remove_refs(project: Project) -> None:
    repository = project.repository
    stashes.forget_all(repository)
    refs = repository.refs(REFS)
    if refs:
        repository.set_refs(dict.fromkeys(refs))


def _remove_from_the_git_folder(project: Project) -> None:
    repository = project.repository
    repository.remove_exclusions()
    log.write_to(None)
    for folder in (project.marker_copies.folder, project.runtime, repository.common / REFS):
        trash.delete(folder)
