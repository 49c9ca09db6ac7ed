"""Which task is next, by the CSV and NEXT.md alone, and what holds the others back."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from looptk.errors import Refusal
from looptk.project.state_files import StateFiles
from looptk.state import aside, pointer
from looptk.state.backlog import Backlog
from looptk.state.claims import Claim
from looptk.state.requirements import Milestone
from looptk.text import argument, listed, one_line

_MOST_EXPLAINED = 20
_LONGEST_CYCLE_SEARCHED = 50


class Aim(NamedTuple):
    """What NEXT.md asks for."""

    task: str | None = None
    """The open row that it points at."""
    milestone: Milestone | None = None
    problem: str | None = None
    """Why it cannot be followed. Nothing is picked while this stands."""


def aim(files: StateFiles, warn: Callable[[str], None]) -> Aim:
    """Read NEXT.md, and work out which row and milestone it means."""
    backlog = files.backlog()
    found = files.pointer()
    target = pointer.resolve(found, backlog, files.places.next)
    if target.id and target.id in backlog.open and target.id not in backlog.set_aside:
        return Aim(target.id, backlog[target.id].milestone)
    if target.id:
        state = "set aside" if target.id in backlog.open else "already COMPLETE"
        warn(
            f"{files.places.next}:{found.line}: the active phase, {target.id}, "
            f"is {state}, so it is not followed."
        )
    return Aim(None, found.milestone_in(backlog), target.problem)


def open_milestone(aim: Aim, backlog: Backlog) -> Milestone | None:
    """Return the milestone that NEXT.md names, else the earliest with an open row."""
    return aim.milestone or next(iter(backlog.open_milestones), None)


def in_order(aim: Aim, backlog: Backlog, holders: Mapping[str, Claim]) -> Iterator[str]:
    """Yield the ready rows, NEXT.md's first."""
    if aim.problem:
        return
    is_free = aim.task not in holders and aim.task not in backlog.awaiting_merge
    if aim.task and is_free and not backlog.blockers(aim.task):
        yield aim.task
    for name in backlog.ready(holders, aim.milestone):
        if name != aim.task:
            yield name


def held_back(name: str, aim: Aim, backlog: Backlog, holders: Mapping[str, Claim]) -> str | None:
    """Return why an open row is not ready, as words to follow its id; None if it is ready."""
    why = why_not_for_anyone(name, backlog)
    if why:
        return why
    if name in holders:
        return f"is {holders[name]}"
    for cycle in backlog.cycles:
        if name in cycle[:_LONGEST_CYCLE_SEARCHED]:
            others = listed(other for other in cycle[1:] if other != name)
            return f"is in a dependency cycle with {others or 'itself'}"
    blockers = backlog.blockers(name)
    if blockers:
        return f"waits for {listed(_described(each, backlog) for each in blockers)}"
    milestone = backlog[name].milestone
    if aim.milestone and milestone != aim.milestone:
        if aim.milestone in backlog.open_milestones:
            state = "is the open milestone"
        else:
            state = "is finished; to go on, run: looptk resume"
        return f"is in {milestone.name or 'no milestone'}, and {aim.milestone} {state}"
    return aim.problem


def why_not_for_anyone(name: str, backlog: Backlog) -> str | None:
    """Return why nobody is to work on a row, as words to follow its id, or None."""
    if name in backlog.set_aside:
        reason = one_line(backlog.set_aside[name], 80)
        if reason == aside.ISSUE_EDITED:
            return f"is set aside ({reason}); to read that, run: looptk show {argument(name)}"
        return f"is set aside ({reason}); to take it up, run: looptk retry {argument(name)}"
    if name in backlog.awaiting_merge:
        return f"awaits the merge of {one_line(backlog.awaiting_merge[name])}"
    return None


def _described(blocker: str, backlog: Backlog) -> str:
    if blocker not in backlog:
        return f"{blocker} (no such row)"
    if blocker in backlog.set_aside:
        return f"{blocker} (set aside: looptk retry {argument(blocker)})"
    return blocker


def why_nothing(aim: Aim, backlog: Backlog, holders: Mapping[str, Claim]) -> str:
    """Return the message for a backlog in which no row is ready."""
    if not backlog.rows:
        return "Nothing is ready: there are no rows. To make one, run: looptk add 'what to do'"
    if not backlog.open:
        return "Nothing is ready: every row is COMPLETE."
    if aim.problem:
        return aim.problem
    lines = ["Nothing is ready."]
    for name in list(backlog.open)[:_MOST_EXPLAINED]:
        lines.append(f"  {name} {held_back(name, aim, backlog, holders)}")
    if len(backlog.open) > _MOST_EXPLAINED:
        lines.append(f"  and {len(backlog.open) - _MOST_EXPLAINED} more")
    return "\n".join(lines)


def require_next(aim: Aim, backlog: Backlog, holders: Mapping[str, Claim]) -> str:
    """Return the first ready row, or refuse with the reasons why there is none."""
    name = next(in_order(aim, backlog, holders), None)
    if name is None:
        raise Refusal(why_nothing(aim, backlog, holders))
    return name
