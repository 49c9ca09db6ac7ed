"""The checks behind `doctor`."""

from collections.abc import Callable

from looptk.commands.init import hooking
from looptk.config import FILE
from looptk.errors import LooptkError
from looptk.git import commits
from looptk.loop.checkup import Check, tools
from looptk.project.project import Project
from looptk.trunk.view import Trunk


def everything(project: Project) -> list[Check]:
    def attempt(name: str, look: Callable[[], object]) -> Check:
        try:
            return Check(name, str(look()))
        except LooptkError as error:
            found, _, remedy = str(error).partition(". ")
            return Check(name, found, remedy or "Mend that.")

    checks = [
        attempt(
            "repository", lambda: f"{project.trunk} is checked out in {project.require_home()}"
        ),
        attempt("identity", lambda: commits.require_identity(project.worktrees[0].path)),
        attempt(
            "requirements",
            lambda: f"{len(project.backlog().open)} open in {project.places.requirements}",
        ),
        attempt(
            "configuration", lambda: project.config() and f"{FILE} on {project.trunk} is valid"
        ),
    ]
    if any(check.remedy for check in checks):
        return checks
    if project.settings != project.config():
        checks.append(
            Check(
                "configuration",
                f"{FILE} has uncommitted changes",
                "Commit them to put them in force.",
                False,
            )
        )
    installed = hooking.installed(project.home)
    hooks = (
        Check("hooks", "installed")
        if installed
        else Check("hooks", "not installed", "Run: looptk init", False)
    )
    return [*checks, *tools(Trunk(project)), hooks]
