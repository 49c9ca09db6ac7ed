"""`push: true`. Never forced."""

from filelock import Timeout

from looptk.git.command import scrubbed_environment
from looptk.process.command import Command
from looptk.process.supervisor import Ending, Supervisor
from looptk.project.project import Project
from looptk.project.stops import Reason, Stop
from looptk.project.trunk_branch import TrunkBranch
from looptk.state import files
from looptk.text import one_line

DEPLOY_LOCK = "deploy.lock"


class PushFailed(Stop):
    def __init__(self, why: str, needs: str) -> None:
        super().__init__(Reason.BLOCKER, why, f"{needs}, then run: looptk run")


def is_owed(trunk: TrunkBranch) -> bool:
    """Return whether trunk has a landing that the remote, as git last saw it, lacks."""
    pushed = f"refs/remotes/{_remote(trunk)}/{trunk.name}"
    landings = ("--max-count=1", "--extended-regexp", "--grep=^(Requirement|Solves): ")
    span = ("--ignore-missing", trunk.ref, f"^{pushed}", "--")
    return bool(trunk.repository.git("rev-list", *landings, *span))


def between_deployments(project: Project, supervisor: Supervisor) -> bool:
    """Push, unless that would cancel the build that a deployment awaits. Returns whether it did."""
    try:
        with files.file_lock(project.runtime / DEPLOY_LOCK).acquire(blocking=False):
            now(project, supervisor)
    except Timeout:
        return False
    return True


def now(project: Project, supervisor: Supervisor) -> None:
    """Push trunk. Raises PushFailed, with the remote's reason, or Cancelled."""
    trunk = project.trunk
    remote = _remote(trunk)
    # To the branch of the same name: a trunk of looptk's own may track main, and must stay off it.
    refspec = f"{trunk.ref}:{trunk.ref}"
    seconds = project.trunk_config().limits.push_time
    finished = supervisor.run(
        remote_git(project, seconds, "push", "--quiet", "--", remote, refspec)
    )
    if finished.ending is Ending.TIMEOUT:
        why = f"git push to {remote} did not end within {seconds:g} s (limits.push_time)"
        raise PushFailed(why, f"See that {remote} answers")
    if not finished.succeeded:
        why = one_line(f"git push failed: {finished.output}", 300)
        raise PushFailed(why, f"Bring {trunk.name} and {remote} together")


def remote_git(project: Project, seconds: float, *arguments: str) -> Command:
    """Return a git command that talks to a remote, and asks for no password."""
    env = {**scrubbed_environment(), "GIT_TERMINAL_PROMPT": "0"}
    # What it leaves running is the person's: a credential cache, or a shared ssh connection.
    return Command(("git", *arguments), project.home.path, env, seconds, linger=True)


def _remote(trunk: TrunkBranch) -> str:
    return trunk.repository.setting(f"branch.{trunk.name}.remote") or "origin"
