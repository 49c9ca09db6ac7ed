"""What must be right before the loop claims anything."""

from looptk.config import FILE
from looptk.git import commits
from looptk.project.project import Project


def require(project: Project, names: tuple[str, ...] = ()) -> None:
    commits.require_identity(project.require_home())
    for name in names:
        project.backlog()[name]
    for warning in project.backlog().warnings():
        project.warn(warning)
    warn_of_uncommitted_settings(project)


def warn_of_uncommitted_settings(project: Project) -> None:
    if project.settings != project.config():
        project.warn(
            f"{FILE} has changes that are not committed on {project.trunk}. They are not in force until they are."
        )
