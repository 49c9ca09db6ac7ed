"""`init --trunk`: gives looptk a branch of its own to land on."""

from looptk.config import FILE
from looptk.errors import FileError, LooptkError
from looptk.git.command import git
from looptk.git.repository import HEADS
from looptk.project.names import BRANCHES
from looptk.project.project import Project
from looptk.text import slug


def check_out(project: Project, name: str) -> None:
    """Check a branch out in a worktree of its own, unless it has one. A new one starts at HEAD."""
    repository = project.repository
    is_valid = repository.git("check-ref-format", "--normalize", HEADS + name, allow=(1,))
    if not is_valid or name.startswith(("-", BRANCHES)):
        advice = "Pick a branch name such as: looptk init --trunk nightly"
        raise LooptkError(f"`{name}` cannot be trunk. {advice}")
    configured = project.working_config.trunk
    if configured not in (None, name):
        problem = f"already names {configured} as trunk. Change `trunk:` there first."
        raise FileError(FILE, None, problem)
    if any(tree.branch == name and tree.present for tree in project.worktrees):
        return

    path = project.checkouts_folder / f"trunk-{slug(name)}"
    start = [name] if repository.resolve(HEADS + name) else ["--no-track", "-b", name, "HEAD"]
    with project.lock.held():
        git(repository.here or project.main_worktree, "worktree", "add", "--quiet", path, *start)
