"""Clears a task away once its commit is on trunk. Each step can be repeated after a kill."""

from dataclasses import dataclass

from looptk.project import claims, records
from looptk.project.names import SIDE_TASK
from looptk.project.project import Project
from looptk.project.worktrees.task_worktree import TaskWorktree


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
    holder = claims.held(project).get(task.id)
    by_hand = not (holder and holder.is_loops) and not task.key.startswith(SIDE_TASK)
    TaskWorktree(project, task.key, by_hand).clear_away(task.work)
    if task.deploys:
        repository.set_refs(records.as_ref(repository, task.key, records.Record(landed=True)))
    backlog = project.files.backlog()
    if task.id in backlog and not backlog[task.id].is_open:
        claims.release(project, task.id, None)
