"""`next`, `claim` and `release`, as every door offers them. The results are the `--json` objects."""

from typing import Any

from looptk.project import claims as claiming
from looptk.project import ready as picking
from looptk.project.project import BRANCHES, Project
from looptk.text import slug


def next_task(project: Project, every: bool = False) -> dict[str, Any]:
    project.settle()
    backlog = project.backlog()
    holders, wish = claiming.held(project, backlog), picking.aim(project, backlog)
    for warning in backlog.warnings():
        project.warn(warning)
    names = picking.ready(wish, backlog, holders)
    first = next(names, None)
    if first is None:
        return {
            "id": None,
            "why": picking.why_nothing(wish, backlog, holders),
            **({"ready": []} if every else {}),
        }

    def described(name: str) -> dict[str, Any]:
        row = backlog[name]
        return {"id": name, "text": row.text, "milestone": row.milestone.name or None}

    return {
        **described(first),
        **({"ready": [described(name) for name in (first, *names)]} if every else {}),
    }


def claim(
    project: Project, name: str | None, owner: str | None, worktree: bool = True
) -> dict[str, Any]:
    owner = claiming.owner_named(owner)
    claimed = claiming.claim(project, claiming.task_here(project) if name is None else name, owner)
    name, path = claimed.claim.id, None
    if worktree:
        from looptk.process.supervisor import Supervisor
        from looptk.project.worktrees import TaskWorktree

        try:
            path = str(TaskWorktree(project, slug(name)).open(Supervisor()).path)
        except BaseException:
            if not claimed.reattached:
                claiming.release(project, name, owner)
            raise
    branch = BRANCHES + slug(name) if worktree else None
    return {
        "id": name,
        "owner": owner,
        "branch": branch,
        "worktree": path,
        "reattached": claimed.reattached,
    }


def release(
    project: Project, name: str | None, owner: str | None, force: bool = False
) -> dict[str, Any]:
    owner = claiming.owner_named(owner)
    name = claiming.task_in_hand(project, name, owner)
    if name is None:
        return {"id": None, "released": False, "owner": None, "worktree": None}
    holder, kept = claiming.release(project, name, None if force else owner), None
    branch = BRANCHES + slug(name)
    # The loop's agent may still be at work in the worktree of a claim that was taken from it.
    if holder and not holder.is_loops and any(tree.branch == branch for tree in project.worktrees):
        from looptk.project.worktrees import TaskWorktree

        place = TaskWorktree(project, slug(name))
        place.close_if_unused()
        kept = place.checkout()
    return {
        "id": name,
        "released": bool(holder),
        "owner": holder and holder.owner,
        "worktree": kept and str(kept.path),
    }
