"""`push: true`. Never forced."""

from filelock import Timeout

from looptk.git.command import GitError, git
from looptk.project.project import Project
from looptk.project.stops import Reason, Stop
from looptk.state import files
from looptk.text import one_line

DEPLOY_LOCK = "deploy.lock"


def push_between_deployments(project: Project) -> bool:
    """False while one is in flight: a push would cancel the build that it is waiting for."""
    try:
        with files.file_lock(project.runtime / DEPLOY_LOCK).acquire(blocking=False):
            push(project)
    except Timeout:
        return False
    return True


def push(project: Project) -> None:
    repository, trunk = project.repository, project.trunk
    remote = repository.setting(f"branch.{trunk}.remote") or "origin"
    # To the branch of the same name: a trunk of looptk's own may track main, and must not be pushed onto it.
    try:
        git(
            project.home,
            "push",
            "--quiet",
            "--",
            remote,
            f"{project.trunk_ref}:{project.trunk_ref}",
            env={"GIT_TERMINAL_PROMPT": "0"},
            as_user=True,
        )
    except GitError as error:
        raise Stop(
            Reason.BLOCKER,
            one_line(str(error), 300),
            f"Bring {trunk} and {remote} together, then run: looptk run",
        ) from None
