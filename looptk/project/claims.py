"""Claim and release: a compare-and-set on the CSV and rtmx's markers, under the one lock."""

import os
import pwd
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from looptk.errors import LooptkError, Refusal
from looptk.git.repository import HEADS, git_dir, head_of, origin_of
from looptk.project import ready
from looptk.project.names import BRANCHES, branch_for
from looptk.project.project import Project
from looptk.project.trunk_branch import peoples_worktrees
from looptk.state import claims, files
from looptk.state.backlog import Backlog
from looptk.state.claims import LOOP, Claim, Markers
from looptk.text import argument, listed, slug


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
    """Return the claims by row.

    One stands while its marker exists. Without that, looptk's copy of the marker or the row's cell
    will do, as long as the task has a worktree.
    """
    found = project.markers.read()
    copies = project.marker_copies.read()
    in_cells = claims.in_cells(backlog or project.files.backlog())
    for each in (in_cells | copies).values():
        if each.id in found:
            continue
        is_looptks = each.id in copies
        stands_alone = is_looptks and (each.is_loops or _is_marked_elsewhere(project, each))
        if stands_alone or has_a_worktree(project, each.id):
            found[each.id] = each
    return found


def _is_marked_elsewhere(project: Project, claim: Claim) -> bool:
    """A claim's marker stays behind when trunk is checked out in another worktree."""
    for markers in _markers_in_other_worktrees(project):
        marked = markers.read().get(claim.id)
        if marked and marked.owner == claim.owner:
            return True
    return False


def _markers_in_other_worktrees(project: Project) -> list[Markers]:
    return [Markers(path, project.places.requirements) for path in _other_worktrees(project)]


def _other_worktrees(project: Project) -> list[Path]:
    trees = peoples_worktrees(project.repository, project.worktrees)
    return [tree.path for tree in trees if tree.path != project.home.path]


def has_a_worktree(project: Project, name: str) -> bool:
    if origin_of(project.checkouts_folder / "tasks" / slug(name) / ".git"):
        return True
    trees = project.repository.worktrees()
    return any(tree.present and tree.branch == branch_for(name) for tree in trees)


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
                    project.markers.publish(replace(each, trunk=""))
                _copy_marker(project, each)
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
    why = ready.why_not_for_anyone(name, backlog)
    if why:
        raise Refusal(f"{name} {why}")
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
    """Write the marker, then its copy, and then the cell."""
    try:
        project.markers.publish(made)
    except FileExistsError:  # rtmx takes no lock of ours
        winner = project.markers.read().get(made.id)
        raise taken(winner or Claim(made.id, "another program", "")) from None
    try:
        _copy_marker(project, made)
        # A changed CSV keeps a person from switching branch or pulling, so the loop writes no cell.
        _write_cells(project, add=None if made.is_loops else made, keep=others)
    except BaseException:
        project.marker_copies.remove(made.id)
        project.markers.remove(made.id)
        raise


def _copy_marker(project: Project, claim: Claim) -> None:
    copies = project.marker_copies
    if copies.read().get(claim.id) != claim:
        copies.remove(claim.id)
        tip = None if claim.is_loops else project.repository.resolve(project.trunk.ref)
        copies.publish(replace(claim, trunk=tip or ""))


def trunk_when_claimed(project: Project, name: str) -> str | None:
    """Return the commit at which a person claimed a row, if they hold it and it is known."""
    claim = project.marker_copies.read().get(name)
    if claim and claim.trunk and project.repository.objects.has(claim.trunk):
        return claim.trunk
    return None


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
        if holder:
            _take_out_elsewhere(project, holder)
        for each in project.marker_copies.read().keys() - holders.keys():
            project.marker_copies.remove(each)
        project.markers.remove(name)
        return holder


def _take_out_elsewhere(project: Project, claim: Claim) -> None:
    """Remove what a claim has left on other branches' worktrees, and in the person's stash."""
    path = project.places.requirements

    def without_it(data: bytes | None) -> bytes | None:
        return claims.without(data, path, claim.id) if data else None

    for worktree in {project.home.path, *_other_worktrees(project)}:
        if not project.home.is_at(worktree):
            files.update(worktree / path, without_it)
    if _is_marked_elsewhere(project, claim):
        for markers in _markers_in_other_worktrees(project):
            markers.remove(claim.id)
    if (project.repository.common / "logs/refs/stash").exists():
        from looptk.project import stashes  # late: it needs pygit2

        stashes.hide_claim(project.repository, path, claim.id)


def _write_cells(project: Project, add: Claim | None, keep: Collection[str]) -> None:
    """Write one claim, and take out every other that is not in `keep`."""
    home = project.home.worktree
    if not home:
        return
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

    files.update(home.path / path, splice)


def task_here(project: Project) -> str | None:
    """Return the task whose worktree the command was started in."""
    here = project.repository.here
    if not here:
        return None
    origin = origin_of(git_dir(here))
    if origin:
        branch = BRANCHES + origin.task
    else:
        branch = (head_of(git_dir(here)) or "").removeprefix(HEADS)
    if not branch.startswith(BRANCHES):
        return None
    return next((name for name in project.files.backlog().rows if branch_for(name) == branch), None)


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
