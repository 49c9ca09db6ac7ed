"""What a run puts right before it starts: whatever a dead run, or a moved repository, has left."""

from collections.abc import Collection

from looptk.git.checkouts import Checkout
from looptk.git.repository import Repository
from looptk.process import supervisor
from looptk.project import claims, git_locks, worktrees
from looptk.project.names import BRANCHES, RECORDS, SIDE_TASK
from looptk.project.project import Project
from looptk.text import slug
from looptk.trunk.bypass import TrunkWatch


def recover(project: Project, watch: TrunkWatch) -> None:
    """End stray processes, remove stale locks, and undo what a dead run's agents did to trunk.

    The caller holds the run lock, so any claim of the loop's was left by a run that died.
    """
    repository = project.repository
    supervisor.end_abandoned(project.runtime / "marks")
    worktrees.reconnect(project)
    held = claims.held(project).values()
    abandoned = [slug(claim.id) for claim in held if claim.is_loops]
    peoples = [slug(claim.id) for claim in held if not claim.is_loops]

    # A lock on trunk may be anyone's, so it goes only when something shows that a looptk has died.
    if abandoned or git_locks.on_our_refs(repository.common):
        with project.lock.held():
            git_locks.clear_on_refs(project.trunk)
    _clear_locks_in_task_worktrees(repository, except_for=peoples)

    # A side task holds no claim, so it is found by its record.
    side_tasks = [ref.removeprefix(RECORDS) for ref in repository.refs(f"{RECORDS}{SIDE_TASK}*")]
    for key in [*abandoned, *side_tasks]:
        watch.end(key)


def _clear_locks_in_task_worktrees(repository: Repository, except_for: Collection[str]) -> None:
    for tree in repository.worktrees():
        key = Checkout(tree.path).preparation if tree.present else None
        if not key or key in except_for:
            continue
        if tree.branch == BRANCHES + key or tree.path.parent.name == "tasks":
            git_locks.clear_in_worktree(tree.path)
