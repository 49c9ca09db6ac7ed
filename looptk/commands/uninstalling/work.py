"""Ends every claim and closes every worktree, with its work on a branch."""

import contextlib

from looptk.git import linked
from looptk.git.repository import HEADS, Repository
from looptk.project import claims, records
from looptk.project.names import BRANCHES, RECORDS, SNAPSHOTS, UNDONE
from looptk.project.project import Project
from looptk.project.worktrees import own
from looptk.project.worktrees.task_worktree import TaskWorktree
from looptk.text import slug
from looptk.trunk import landings

_KEPT = f"{HEADS}{BRANCHES}kept-"


def put_away(project: Project, discard: bool) -> list[str]:
    """Return the branches that stay. Those that a person made always do."""
    repository = project.repository
    holders = claims.held(project)
    the_loops = {slug(name) for name, holder in holders.items() if holder.is_loops}
    keys = {ref.removeprefix(RECORDS) for ref in repository.refs(RECORDS)}
    for key in sorted({*keys, *own.everywhere(project).values()}):
        worktree = TaskWorktree(project, key, by_hand=key not in the_loops)
        # A person may have gone on to another branch in there, and closing puts this one at that.
        _keep(repository, key, worktree.refs.tip())
        worktree.hand_back()
        worktree.close()
        _drop_if_needless(project, key)
    for name in project.marker_copies.read().keys() & holders.keys():
        claims.release(project, name, None)
    with contextlib.suppress(OSError):
        project.markers.folder.rmdir()
    if discard:
        _discard(project, keys)
    else:
        _give_a_branch_to_what_has_none(project, keys)
    return [ref.removeprefix(HEADS) for ref in repository.refs(HEADS + BRANCHES)]


def _keep(repository: Repository, name: str, commit: str | None) -> None:
    """Give a commit a branch that is named for a task, and that no other commit needs."""
    if commit:
        repository.set_refs({f"{_KEPT}{name}-{commit[:8]}": commit})


def _drop_if_needless(project: Project, key: str) -> None:
    objects = project.repository.objects
    holders = [project.trunk.tip(), *filter(None, [objects.ref(HEADS + BRANCHES + key)])]
    for ref, commit in project.repository.refs(f"{_KEPT}{key}-*").items():
        if any(objects.contains(holder, commit) for holder in holders):
            project.repository.set_refs({ref: None})


def _give_a_branch_to_what_has_none(project: Project, unfinished: set[str]) -> None:
    """Such as an agent's work on a task that a person took over, or files that were set aside."""
    repository = project.repository
    objects = repository.objects
    for commit in repository.refs(UNDONE).values():
        _keep(repository, "undone", commit)
    landed = landings.newest(project.trunk)
    partly_landed = {slug(name) for name, each in landed.items() if "Set-aside" in each.trailers}
    for key in unfinished | partly_landed:
        snapshot = objects.ref(SNAPSHOTS + key)
        tip = objects.ref(HEADS + BRANCHES + key) or project.trunk.tip()
        is_held = snapshot and (
            objects.contains(tip, snapshot) or not objects.changes(tip, snapshot)
        )
        if not is_held:
            _keep(repository, key, snapshot)


def _discard(project: Project, keys: set[str]) -> None:
    repository = project.repository
    for tree in repository.worktrees():
        is_a_tasks = tree.path.parent == project.checkouts_folder / "tasks"
        if is_a_tasks:
            linked.remove(repository, tree)
    for key in keys:
        branch = HEADS + BRANCHES + key
        if records.load(repository, key).made_branch and not repository.is_checked_out(branch):
            repository.set_refs(dict.fromkeys([branch, *repository.refs(f"{_KEPT}{key}-*")]))
