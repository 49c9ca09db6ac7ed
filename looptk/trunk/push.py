"""`push: true`. Never forced."""

from filelock import Timeout

from looptk.git.command import GitError, git
from looptk.project.home import HomeCheckout
from looptk.project.project import Project
from looptk.project.stops import Reason, Stop
from looptk.state import files
from looptk.text import one_line

DEPLOY_LOCK = "deploy.lock"


def between_deployments(project: Project) -> bool:
    """Push, unless that would cancel the build that a deployment awaits. Returns whether it did."""
    try:
        with files.file_lock(project.runtime / DEPLOY_LOCK).acquire(blocking=False):
            now(project.home)
    except Timeout:
        return False
    return True


def now(home: HomeCheckout) -> None:
    """Push trunk, or stop the run with the remote's reason."""
    trunk = home.trunk
    remote = trunk.repository.setting(f"branch.{trunk.name}.remote") or "origin"
    # To the branch of the same name: a trunk of looptk's own may track main, and must stay off it.
    refspec = f"{trunk.ref}:{trunk.ref}"
    no_prompt = {"GIT_TERMINAL_PROMPT": "0"}
    try:
        git(home.path, "push", "--quiet", "--", remote, refspec, env=no_prompt, as_user=True)
    except GitError as error:
        needs = f"Bring {trunk.name} and {remote} together, then run: looptk run"
        raise Stop(Reason.BLOCKER, one_line(str(error), 300), needs) from None
