"""What must be right before the loop claims anything."""

from looptk.config import FILE
from looptk.errors import FileError
from looptk.git import commits
from looptk.loop.project import Project


def require(project: Project, names: tuple[str, ...] = ()) -> None:
    commits.require_identity(project.require_home())
    for name in names:
        project.backlog()[name]
    for warning in project.backlog().warnings():
        project.warn(warning)
    warn_of_uncommitted_settings(project)


def require_agents(project: Project) -> None:
    if not project.config().agents.playing("coder"):
        advice = (
            "Commit it."
            if project.settings.agents.playing("coder")
            else "Run looptk init, or add `agents:` and commit it."
        )
        raise FileError(FILE, None, f"on {project.trunk} it names no agent to write the code. {advice}")


def warn_of_uncommitted_settings(project: Project) -> None:
    if project.settings != project.config():
        project.warn(
            f"{FILE} has changes that are not committed on {project.trunk}. They are not in force until they are."
        )
