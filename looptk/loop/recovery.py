"""What a run puts right before it starts: whatever a dead run, or a moved repository, has left."""

from collections.abc import Collection

from looptk.git import linked
from looptk.git.checkouts import Checkout
from looptk.git.repository import Worktree
from looptk.process import supervisor
from looptk.project import claims, git_locks
from looptk.project.names import BRANCHES, PINS, RECORDS, SIDE_TASK
from looptk.project.project import Project
from looptk.project.worktrees import own, relocation
from looptk.referee.pool import GATES, OTHER_USES
from looptk.text import slug
from looptk.trunk.bypass import TrunkWatch


def recover(project: Project, watch: TrunkWatch) -> None:
    """End stray processes, remove stale locks, and undo what a dead run's agents did to trunk.

    The caller holds the run lock, so any claim of the loop's was left by a run that died.
    """
    repository = project.repository
    supervisor.end_abandoned(project.runtime / "marks")
    relocation.reconnect(project)
    left_behind = repository.refs(PINS, f"{RECORDS}{SIDE_TASK}*")
    old_pins = [ref for ref in left_behind if ref.startswith(PINS)]
    held = claims.held(project).values()
    abandoned = [slug(claim.id) for claim in held if claim.is_loops]
    peoples = [slug(claim.id) for claim in held if not claim.is_loops]

    # A lock on trunk may be anyone's, so it goes only when something shows that a looptk has died.
    if abandoned or git_locks.on_our_refs(repository.common):
        with project.lock.held():
            git_locks.clear_on_refs(project.trunk)
    worktrees = repository.worktrees()
    _clear_locks_in_task_worktrees(project, worktrees, except_for=peoples)
    _remove_pools_of_format_1(project, worktrees)

    # A side task holds no claim, so it is found by its record.
    side_tasks = [ref.removeprefix(RECORDS) for ref in left_behind if ref.startswith(RECORDS)]
    for key in [*abandoned, *side_tasks]:
        watch.end(key)
    if old_pins:
        repository.set_refs(dict.fromkeys(old_pins))


def _clear_locks_in_task_worktrees(
    project: Project, worktrees: list[Worktree], except_for: Collection[str]
) -> None:
    checkouts = own.everywhere(project)
    for tree in worktrees:
        key = Checkout(tree.path).preparation if tree.present else None
        if key and (tree.branch == BRANCHES + key or tree.path.parent.name == "tasks"):
            checkouts[tree.path] = key
    for path, key in checkouts.items():
        if key not in except_for:
            git_locks.clear_in_worktree(path)


def _remove_pools_of_format_1(project: Project, worktrees: list[Worktree]) -> None:
    """Its gates and reviews ran in worktrees of the person's repository."""
    for tree in worktrees:
        is_pooled = tree.path.parent.name in (GATES, *OTHER_USES) and not tree.branch
        if is_pooled and linked.is_looptks(tree):
            with project.lock.held():
                linked.remove(project.repository, tree)
