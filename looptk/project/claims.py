"""Claim and release: a compare-and-set on the CSV and rtmx's markers, under the one lock."""

import os
import pwd
from collections.abc import Collection
from typing import NamedTuple

from looptk.errors import LooptkError, Refusal
from looptk.project import ready
from looptk.project.names import BRANCHES, branch_for
from looptk.project.project import Project
from looptk.state import claims, files
from looptk.state.backlog import Backlog
from looptk.state.claims import LOOP, Claim
from looptk.text import argument, listed


def stated_owner(option: str | None) -> str | None:
    """Return the owner that `--owner` or LOOPTK_OWNER gives, if either does."""
    if option is not None:
        return option
    return os.environ.get("LOOPTK_OWNER") or None


def owner_named(option: str | None) -> str:
    """Return who is asking: the stated owner, else the user."""
    owner = stated_owner(option)
    if owner is None:
        owner = _this_user()
    if not owner.strip() or not owner.isprintable():
        raise LooptkError("An owner's name must be printable text, such as: --owner night-shift")
    if owner.startswith(LOOP):
        raise LooptkError(f"Owners that start with `{LOOP}` are the loop's own. Pick another name.")
    return owner


def _this_user() -> str:
    # No host name: a laptop's changes with the network.
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"user-{os.getuid()}"


def held(project: Project, backlog: Backlog | None = None) -> dict[str, Claim]:
    """Return the claims by row. One stands while its marker, or its cell and worktree, exist."""
    found = project.markers.read()
    in_cells = claims.in_cells(backlog or project.files.backlog())
    unmarked = [each for each in in_cells.values() if each.id not in found]
    if unmarked:
        checked_out = {tree.branch for tree in project.repository.worktrees() if tree.present}
        found |= {each.id: each for each in unmarked if branch_for(each.id) in checked_out}
    return found


class Claimed(NamedTuple):
    claim: Claim
    reattached: bool
    """The owner held it already."""


def claim(project: Project, name: str | None, owner: str) -> Claimed:
    """Claim a row, or with no name the next that is ready."""
    with project.lock.writing():
        backlog = project.files.backlog()
        holders = held(project, backlog)
        own = [each for each in holders.values() if each.owner == owner]
        for each in own:
            if name in (None, each.id) and each.id in backlog.open:
                if each.id not in project.markers.read():
                    project.markers.publish(each)
                return Claimed(each, reattached=True)

        if name is not None:
            _require_ready(name, backlog, holders)
        if own:
            raise Refusal(
                f"{owner} already holds {own[0].id}. "
                f"Finish it, or: looptk release {argument(own[0].id)}"
            )
        if name is None:
            name = ready.require_next(ready.aim(project.files, project.warn), backlog, holders)
        made = Claim(name, owner, claims.now())
        _publish(project, made, holders)
        return Claimed(made, reattached=False)


def _require_ready(name: str, backlog: Backlog, holders: dict[str, Claim]) -> None:
    advice = "For one that is ready, run: looptk next"
    if not backlog[name].is_open:
        raise Refusal(f"{name} is already COMPLETE. {advice}")
    if name in holders:
        raise taken(holders[name])
    blockers = backlog.blockers(name)
    if blockers:
        raise Refusal(f"{name} waits for {listed(blockers)}. {advice}")


def taken(holder: Claim) -> Refusal:
    """Return the refusal for a task that somebody else holds."""
    take_it = f"looptk release --force {argument(holder.id)}"
    return Refusal(f"{holder.id} is {holder}. Pick another, or: {take_it}")


def _publish(project: Project, made: Claim, others: Collection[str]) -> None:
    """Write the marker, and then the cell."""
    try:
        project.markers.publish(made)
    except FileExistsError:  # rtmx takes no lock of ours
        winner = project.markers.read().get(made.id)
        raise taken(winner or Claim(made.id, "another program", "")) from None
    try:
        _write_cells(project, add=made, keep=others)
    except BaseException:
        project.markers.remove(made.id)
        raise


def release(project: Project, name: str, owner: str | None) -> Claim | None:
    """Give a claim up, and return it; None if there was none. With no owner, whoever holds it."""
    with project.lock.writing():
        backlog = project.files.backlog()
        holders = held(project, backlog)
        holder = holders.pop(name, None)
        if not holder:
            backlog.require(name)
        elif owner not in (None, holder.owner):
            raise Refusal(
                f"{name} is {holder}, not by {owner}. "
                f"To take it away: looptk release --force {argument(name)}"
            )
        _write_cells(project, add=None, keep=holders)
        project.markers.remove(name)
        return holder


def _write_cells(project: Project, add: Claim | None, keep: Collection[str]) -> None:
    """Write one claim, and take out every other that is not in `keep`."""
    path = project.places.requirements

    def splice(data: bytes | None) -> bytes | None:
        if data is None:
            return None
        backlog = project.files.live_rows.parse(data)
        if add and claims.COLUMN not in backlog.table.columns:
            project.warn(
                f"{path} had no {claims.COLUMN} column, so looptk added one. Claims are kept in it."
            )
            backlog = Backlog(backlog.table.with_column(claims.COLUMN), path)
        stale = [name for name in claims.in_cells(backlog) if name not in keep]
        return claims.with_cells(backlog, add, stale)

    files.update(project.home.path / path, splice)


def task_here(project: Project) -> str | None:
    """Return the task whose worktree the command was started in."""
    for tree in project.worktrees:
        is_here = tree.path.resolve() == project.repository.here
        if is_here and tree.branch and tree.branch.startswith(BRANCHES):
            rows = project.files.backlog().rows
            return next((name for name in rows if branch_for(name) == tree.branch), None)
    return None


def task_meant(project: Project, name: str | None, owner: str) -> str | None:
    """Return the task named, else the one whose worktree this is, else the owner's."""
    if name is not None:
        return name
    here = task_here(project)
    if here:
        return here
    return next((each.id for each in held(project).values() if each.owner == owner), None)


def require_task(project: Project, name: str | None, owner: str) -> str:
    """Like `task_meant`, but it is an error if no task is meant."""
    found = task_meant(project, name, owner)
    if found is None:
        raise LooptkError(
            f"Which task? {owner} holds no claim and this is no task's worktree, so name its id."
        )
    return found
