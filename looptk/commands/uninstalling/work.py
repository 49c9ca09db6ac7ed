"""Ends every claim and closes every worktree, with its work on a branch."""

import contextlib

from looptk.git import linked
from looptk.git.repository import HEADS
from looptk.project import claims, records
from looptk.project.names import BRANCHES, RECORDS, SNAPSHOTS, UNDONE
from looptk.project.project import Project
from looptk.project.worktrees import own
from looptk.project.worktrees.task_worktree import TaskWorktree
from looptk.text import slug


def put_away(project: Project, discard: bool) -> list[str]:
    """Return the branches that stay. Those that a person made always do."""
    repository = project.repository
    holders = claims.held(project)
    the_loops = {slug(name) for name, holder in holders.items() if holder.is_loops}
    keys = {ref.removeprefix(RECORDS) for ref in repository.refs(RECORDS)}
    for key in sorted({*keys, *own.everywhere(project).values()}):
        worktree = TaskWorktree(project, key, by_hand=key not in the_loops)
        worktree.hand_back()
        worktree.close()
    for name in project.marker_copies.read().keys() & holders.keys():
        claims.release(project, name, None)
    with contextlib.suppress(OSError):
        project.markers.folder.rmdir()
    if discard:
        _discard(project, keys)
    else:
        _give_a_branch_to_what_has_none(project, keys)
    return [ref.removeprefix(HEADS) for ref in repository.refs(HEADS + BRANCHES)]


def _give_a_branch_to_what_has_none(project: Project, unfinished: set[str]) -> None:
    """Such as an agent's work on a task that a person took over, or commits that were undone."""
    repository = project.repository
    objects = repository.objects
    at_risk = repository.refs(UNDONE)
    for key in unfinished:
        snapshot = objects.ref(SNAPSHOTS + key)
        tip = objects.ref(HEADS + BRANCHES + key) or project.trunk.tip()
        if (
            snapshot
            and not objects.contains(tip, snapshot)
            and objects.tree(tip) != objects.tree(snapshot)
        ):
            at_risk[SNAPSHOTS + key] = snapshot
    for ref, commit in at_risk.items():
        repository.set_refs({f"{HEADS}{BRANCHES}kept-{ref.rpartition('/')[2]}": commit})


def _discard(project: Project, keys: set[str]) -> None:
    repository = project.repository
    for tree in repository.worktrees():
        is_a_tasks = tree.path.parent == project.checkouts_folder / "tasks"
        if is_a_tasks:
            linked.remove(repository, tree)
    for key in keys:
        branch = HEADS + BRANCHES + key
        if records.load(repository, key).made_branch and not repository.is_checked_out(branch):
            repository.set_refs({branch: None})
