"""Opens a project for a command."""

from collections.abc import Callable
from pathlib import Path

from looptk.project.project import Project


def open_project(folder: Path, warn: Callable[[str], None], trunk: str | None = None) -> Project:
    """Return the project that `folder` is in. `trunk` overrides the configured branch."""
    return Project(folder, warn, _finish_interrupted_move, trunk)


def _finish_interrupted_move(project: Project) -> None:
    # Imported late: this is needed only after a kill, and `next` and `claim` must start quickly.
    from looptk.trunk.move import finish_pending

    finish_pending(project)
