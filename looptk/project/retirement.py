"""Clears a task away once its commit is on trunk. Each step can be repeated after a kill."""

from dataclasses import dataclass

from looptk.git import checkouts
from looptk.git.repository import HEADS
from looptk.project import claims, records
from looptk.project.names import RECORDS
from looptk.project.project import Project
from looptk.project.worktrees import TaskWorktree


@dataclass(frozen=True)
class Retirement:
    """A task that a move of trunk finishes. The fields' names are a stored format."""

    id: str
    key: str
    work: str | None
    """The commit that was landed from."""
    deploys: bool = False


def retire(project: Project, task: Retirement) -> None:
    """Remove the task's worktree, branch and record, and release its row if that is closed."""
    repository = project.repository
    _clear_away(project, task)
    if task.deploys:
        repository.set_refs(records.as_ref(repository, task.key, records.Record(landed=True)))
    backlog = project.files.backlog()
    if task.id in backlog and not backlog[task.id].is_open:
        claims.release(project, task.id, None)


def _clear_away(project: Project, task: Retirement) -> None:
    repository = project.repository
    objects = repository.objects
    worktree = TaskWorktree(project, task.key)
    work = worktree.work()
    has_landed = bool(work and task.work and objects.tree(work) == objects.tree(task.work))
    has_more = work and not has_landed and not objects.contains(project.trunk.tip(), work)
    if has_more or worktree.has_work_in_submodules():
        project.warn(f"{worktree.branch} holds work that did not land with {task.id}, so it stays.")
        return
    registered = worktree.registered()
    if registered and worktree.is_a_persons():
        project.warn(f"looptk did not make the worktree {registered.path}, so it stays.")
        return

    if work and has_landed:
        worktree.keep(work)
    if registered:
        # A person may still have a shell or a server in theirs, so only the loop's is reused.
        holder = claims.held(project).get(task.id)
        checkouts.remove(repository, registered, reusable=bool(holder and holder.is_loops))
    deletions: dict[str, None] = {RECORDS + task.key: None}
    if records.load(repository, task.key).made_branch:
        deletions[HEADS + worktree.branch] = None
    repository.set_refs(deletions)
