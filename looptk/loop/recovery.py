"""What a run puts right before it starts: whatever a dead run, or a move of the repository, has left."""

import time
from pathlib import Path

from looptk.git import checkouts
from looptk.git.occupants import occupants
from looptk.git.repository import HEADS, git_dir
from looptk.process import supervisor
from looptk.project import claims as claiming
from looptk.project import records, relocation
from looptk.project import worktrees as workplaces
from looptk.project.project import BRANCHES, CHORE, REFS
from looptk.task import agent_calls as calling
from looptk.task.session import Session
from looptk.task.task import Task
from looptk.text import slug

_GIT_PATIENCE = 5


def recover(session: Session) -> None:
    """The caller holds the run lock, so any claim of the loop's was left by a run that died."""
    project = session.project
    supervisor.end_abandoned(project.runtime / "marks")
    relocation.reconnect(project)
    claims = claiming.held(project)
    own = [name for name, claim in claims.items() if claim.is_loops]
    common = project.repository.common
    # A lock on trunk may be anyone's, so it goes only when something shows that a looptk has died.
    if (
        own
        or any((common / REFS).rglob("*.lock"))
        or any((common / HEADS / BRANCHES).glob("*.lock"))
    ):
        with project.locked():
            workplaces.clear_dead_locks(project)
    peoples = {slug(name) for name in claims if name not in own}
    for tree in project.repository.worktrees():
        key = tree.present and checkouts.Checkout(tree.path).preparation
        if (
            key
            and key not in peoples
            and (tree.branch == BRANCHES + key or tree.path.parent.name == "tasks")
        ):
            _clear_worktree_locks(tree.path)
    # A repair or a followup holds no claim, so it is found by its record.
    chores = [
        ref.removeprefix(records.TASKS)
        for ref in project.repository.refs(f"{records.TASKS}{CHORE}*")
    ]
    for key in (*map(slug, own), *chores):
        calling.end_watch(Task(session, key, key))


def _clear_worktree_locks(checkout: Path) -> None:
    # git outlives a killed looptk by a moment, and a person's `git commit` holds the index for as long as they type.
    deadline = time.monotonic() + _GIT_PATIENCE
    while (locks := list(git_dir(checkout).glob("*.lock"))) and "git" in occupants(checkout):
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)
    for lock in locks:
        lock.unlink(missing_ok=True)
