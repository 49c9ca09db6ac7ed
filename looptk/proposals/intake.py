"""Takes the target into trunk, and closes the rows whose pull requests it has merged.

Trunk has other rows' tests and stubs in files of which a pull request took a part, so a plain merge
would conflict. Hence each merged task first lands on trunk, and its change counts as shared.
"""

import contextlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from looptk.git.changes import Entry
from looptk.git.objects import Objects
from looptk.project.pulls import Proposal
from looptk.project.retirement import Retirement
from looptk.project.stops import Reason, Stop
from looptk.proposals.remote import Fetched
from looptk.task import completion
from looptk.task.session import Session
from looptk.task.task import Task
from looptk.text import argument, listed
from looptk.trunk import messages, move
from looptk.trunk.move import PlannedCommit, TrunkMoved
from looptk.trunk.view import Trunk


class Merged(NamedTuple):
    task: Task
    proposal: Proposal
    commit: str
    """The commit of the target from which on it has the work."""


def take_in(
    session: Session, target: Fetched, merged: Sequence[Merged], busy: Collection[str]
) -> None:
    """Do so in one move of trunk. The checkouts of the tasks that are `busy` are left alone."""
    for _ in range(move.TRIES):
        with contextlib.suppress(TrunkMoved), session.project.lock.writing():
            trunk = session.trunk.current()
            series = _series(trunk, target, merged, busy)
            if series:
                move.advance(session.project, trunk.commit, series)
            return
    raise TrunkMoved


def _series(
    trunk: Trunk, target: Fetched, merged: Sequence[Merged], busy: Collection[str]
) -> list[PlannedCommit]:
    objects = trunk.objects
    base = objects.merge_base(trunk.commit, target.commit)
    if not base:
        raise _by_hand(f"{trunk.name} shares no history with {target}", trunk, target)
    series = []
    ours = trunk.commit
    shared = base
    for position, each in enumerate(merged):
        before = ours
        if each.proposal.on_trunk and not objects.contains(base, each.commit):
            ours, shared = _with_the_change(objects, each.proposal, ours, shared)
        elif each.proposal.on_trunk:
            ours = _with_its_documents(objects, each.proposal, ours)
        ahead = {earlier.task.id for earlier in merged[:position]}
        code = objects.edits(before, ours)
        series.append(_landing(each, trunk, code, ahead, retires=each.task.id not in busy))
    if base == target.commit:
        return series

    tree, conflicts = objects.merge(shared, ours, target.commit)
    if conflicts:
        why = f"{target} conflicts with {trunk.name}, in {listed(conflicts)}"
        raise _by_hand(why, trunk, target)
    message = messages.compose(f"Merge {target} into {trunk.name}")
    code = objects.edits(ours, tree)
    return [*series, PlannedCommit(message, code=code, always=True, merges=target.commit)]


def _with_the_change(
    objects: Objects, proposal: Proposal, ours: str, shared: str
) -> tuple[str, str]:
    """Apply a task's change to both trees. A path where that fails is left to the merge."""
    new_ours, conflicts = _applied(objects, proposal.on_trunk, ours)
    new_shared, more_conflicts = _applied(objects, proposal.on_target, shared)
    left = {*conflicts, *more_conflicts}
    return (
        objects.edit(new_ours, {path: objects.entry(ours, path) for path in left}),
        objects.edit(new_shared, {path: objects.entry(shared, path) for path in left}),
    )


def _with_its_documents(objects: Objects, proposal: Proposal, ours: str) -> str:
    """A person has brought the code in already. That leaves what was not in the pull request."""
    (parent,) = objects.parents(proposal.on_trunk)
    new = {
        path: entry
        for path, entry in objects.edits(parent, proposal.on_trunk).items()
        if not objects.entry(proposal.on_target, path) and not objects.entry(ours, path)
    }
    return objects.edit(ours, new)


def _applied(objects: Objects, change: str, onto: str) -> tuple[str, list[str]]:
    (parent,) = objects.parents(change)
    return objects.merge(parent, onto, change)


def _landing(
    merged: Merged, trunk: Trunk, code: dict[str, Entry | None], ahead: set[str], retires: bool
) -> PlannedCommit:
    task = merged.task
    proposal = merged.proposal
    if proposal.on_trunk:
        message = task.objects.message(proposal.on_trunk)
    else:
        message = messages.compose(messages.subject(task.row(trunk)), [("Requirement", task.id)])
    message += f"Pull-request: {proposal.where}\nMerged-as: {merged.commit}\n"
    retirements = [Retirement(task.id, task.key, proposal.work or None)] if retires else []
    edits = completion.edits(task, trunk, ahead)
    return PlannedCommit(message, edits, code, retirements, is_work=True)


def _by_hand(why: str, trunk: Trunk, target: Fetched) -> Stop:
    pull = f"git pull --no-rebase {argument(target.remote)} {argument(target.branch)}"
    needs = f"Merge it yourself, on {trunk.name}: {pull}. Then run: looptk run"
    return Stop(Reason.BLOCKER, why, needs, noted=False, retry=True)
