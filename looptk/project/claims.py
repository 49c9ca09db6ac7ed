"""Claim and release: a compare-and-set on the CSV and rtmx's markers, under the one lock."""

import os
import pwd
from collections.abc import Collection
from typing import NamedTuple

from looptk.errors import LooptkError, Refusal
from looptk.project import ready as picking
from looptk.project.project import BRANCHES, Project
from looptk.state import claims, files
from looptk.state.backlog import Backlog
from looptk.state.claims import LOOP, Claim
from looptk.text import argument, listed, slug


def owner_named(name: str | None) -> str:
    owner = os.environ.get("LOOPTK_OWNER") or _this_user() if name is None else name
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
    """A row is held while its marker exists, or its cell and its worktree both do."""
    found = project.markers.read()
    if unmarked := [
        claim
        for name, claim in claims.in_cells(backlog or project.backlog()).items()
        if name not in found
    ]:
        branches = {tree.branch for tree in project.repository.worktrees() if tree.present}
        found.update(
            (claim.id, claim) for claim in unmarked if BRANCHES + slug(claim.id) in branches
        )
    return found


class Claimed(NamedTuple):
    claim: Claim
    reattached: bool


def claim(project: Project, name: str | None, owner: str) -> Claimed:
    """Claim a row, or with no name the next that is ready."""
    with project.writing():
        backlog = project.backlog()
        holders = held(project, backlog)
        mine = [each for each in holders.values() if each.owner == owner]
        if again := next(
            (each for each in mine if name in (None, each.id) and each.id in backlog.open), None
        ):
            if again.id not in project.markers.read():
                project.markers.publish(again)
            return Claimed(again, reattached=True)
        if name is not None:
            _require_ready(name, backlog, {} if mine and mine[0].id == name else holders)
        if mine:
            raise Refusal(
                f"{owner} already holds {mine[0].id}. Finish it, or: looptk release {argument(mine[0].id)}"
            )
        name = name or picking.require_next(project, backlog, holders)
        made = Claim(name, owner, claims.now())
        try:
            project.markers.publish(made)
        except FileExistsError:
            raise _taken(
                project.markers.read().get(name) or Claim(name, "another program", "")
            ) from None
        try:
            _write_cells(project, made, holders)
        except BaseException:
            project.markers.remove(name)
            raise
        return Claimed(made, reattached=False)


def _require_ready(name: str, backlog: Backlog, holders: dict[str, Claim]) -> None:
    if not backlog[name].is_open:
        raise Refusal(f"{name} is already COMPLETE. For one that is ready, run: looptk next")
    if name in holders:
        raise _taken(holders[name])
    if blockers := backlog.blockers(name):
        raise Refusal(
            f"{name} waits for {listed(blockers)}. For one that is ready, run: looptk next"
        )


def _taken(holder: Claim) -> Refusal:
    return Refusal(
        f"{holder.id} is {holder}. Pick another, or: looptk release --force {argument(holder.id)}"
    )


def release(project: Project, name: str, owner: str | None) -> Claim | None:
    """Give a claim up, and return it; None if there was none. With no owner, whoever holds it."""
    with project.writing():
        backlog = project.backlog()
        holders = held(project, backlog)
        holder = holders.pop(name, None)
        if not holder:
            backlog[name]
        elif owner not in (None, holder.owner):
            raise Refusal(
                f"{name} is {holder}, not by {owner}. To take it away: looptk release --force {argument(name)}"
            )
        _write_cells(project, None, holders)
        project.markers.remove(name)
        return holder


def _write_cells(project: Project, add: Claim | None, keep: Collection[str]) -> None:
    """Write one claim, and take out every other that is not in `keep`."""
    path = project.places.requirements

    def splice(data: bytes | None) -> bytes | None:
        if data is None:
            return None
        backlog = project.parsed("live", data)
        if add and claims.COLUMN not in backlog.table.columns:
            project.warn(
                f"{path} had no {claims.COLUMN} column, so looptk added one. Claims are kept in it."
            )
            backlog = Backlog(backlog.table.with_column(claims.COLUMN), path)
        return claims.with_cells(
            backlog, add, [name for name in claims.in_cells(backlog) if name not in keep]
        )

    files.update(project.home / path, splice)


def task_here(project: Project) -> str | None:
    """The task whose worktree the command was started in."""
    here = project.repository.here
    branch = next(
        (tree.branch or "" for tree in project.worktrees if tree.path.resolve() == here), ""
    )
    if not branch.startswith(BRANCHES):
        return None
    return next((name for name in project.backlog().rows if BRANCHES + slug(name) == branch), None)


def task_in_hand(project: Project, name: str | None, owner: str) -> str | None:
    """The task that is meant: the one named, else the one whose worktree this is, else the one that the owner holds."""
    if name is not None:
        return name
    return task_here(project) or next(
        (each.id for each in held(project).values() if each.owner == owner), None
    )


def require_task(project: Project, name: str | None, owner: str | None = None) -> str:
    if (found := task_in_hand(project, name, owner := owner_named(owner))) is None:
        raise LooptkError(
            f"Which task? {owner} holds no claim and this is no task's worktree, so name its id."
        )
    return found
