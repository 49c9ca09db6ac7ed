"""`next`, `claim` and `release`. The results are the `--json` objects.

What only some calls need is imported late, because scripts call these often.
"""

from typing import Any

from looptk.project import claims, ready
from looptk.project.names import branch_for
from looptk.project.project import Project
from looptk.state.requirements import Requirement
from looptk.text import slug


def next_task(project: Project, every: bool = False) -> dict[str, Any]:
    """Return the first ready row, or why there is none. With `every`, list all that are ready."""
    project.lock.settle()
    backlog = project.files.backlog()
    holders = claims.held(project, backlog)
    aim = ready.aim(project.files, project.warn)
    for warning in backlog.warnings():
        project.warn(warning)

    names = ready.in_order(aim, backlog, holders)
    first = next(names, None)
    if first is None:
        answer: dict[str, Any] = {"id": None, "why": ready.why_nothing(aim, backlog, holders)}
    else:
        answer = _described(backlog[first])
    if backlog.set_aside:
        answer["set_aside"] = list(backlog.set_aside)
    if every:
        listed = [] if first is None else [first, *names]
        answer["ready"] = [_described(backlog[name]) for name in listed]
    return answer


def _described(row: Requirement) -> dict[str, Any]:
    return {"id": row.id, "text": row.text, "milestone": row.milestone.name or None}


def claim(
    project: Project, name: str | None, owner: str | None, worktree: bool = True
) -> dict[str, Any]:
    """Claim a row, by default this worktree's or the next that is ready, and make its worktree."""
    owner = claims.owner_named(owner)
    if name is None:
        name = claims.task_here(project)
    claimed = claims.claim(project, name, owner)
    name = claimed.claim.id
    answer = {
        "id": name,
        "owner": owner,
        "branch": None,
        "worktree": None,
        "reattached": claimed.reattached,
    }
    if not worktree:
        return answer
    try:
        return {**answer, "branch": branch_for(name), "worktree": _open_worktree(project, name)}
    except BaseException:
        if not claimed.reattached:
            claims.release(project, name, owner)
        raise


def _open_worktree(project: Project, name: str) -> str:
    from looptk.process.supervisor import Supervisor
    from looptk.project.worktrees.task_worktree import TaskWorktree

    worktree = TaskWorktree(project, slug(name), by_hand=True)
    return str(worktree.open_by_hand(Supervisor(mask=project.secrets.all)).path)


def release(
    project: Project, name: str | None, owner: str | None, force: bool = False
) -> dict[str, Any]:
    """Give a claim up. Its worktree is removed only if nobody has written anything there."""
    owner = claims.owner_named(owner)
    name = claims.task_meant(project, name, owner)
    holder = None
    if name is not None:
        holder = claims.release(project, name, None if force else owner)
    if not holder:
        return {"id": name, "released": False, "owner": None, "worktree": None}

    kept = None
    # The loop's agent may still be at work in the worktree of a claim that was taken from it.
    if not holder.is_loops and claims.has_a_worktree(project, holder.id):
        kept = _close_if_unused(project, holder.id)
    return {"id": name, "released": True, "owner": holder.owner, "worktree": kept}


def _close_if_unused(project: Project, name: str) -> str | None:
    """Return the worktree's path if it stays."""
    from looptk.project.worktrees.task_worktree import TaskWorktree
    from looptk.registry import PluginError

    worktree = TaskWorktree(project, slug(name), by_hand=True)
    try:
        worktree.close_if_unused()
    except PluginError as error:  # only the runner can tell build products from work
        project.warn(f"The worktree stays. {error}")
    checkout = worktree.checkout()
    return str(checkout.path) if checkout else None
