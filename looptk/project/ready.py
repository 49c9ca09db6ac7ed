"""Which task is next, by the CSV and NEXT.md alone, and what holds the others back."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from looptk.errors import Refusal
from looptk.project.project import Project
from looptk.state import pointer
from looptk.state.backlog import Backlog
from looptk.state.claims import Claim
from looptk.state.requirements import Milestone
from looptk.text import listed


class Aim(NamedTuple):
    """What NEXT.md asks for."""

    task: str | None = None
    """The open row that it points at."""
    milestone: Milestone | None = None
    problem: str | None = None
    """Why it cannot be followed. Nothing is picked while this stands."""


def aim(project: Project, backlog: Backlog) -> Aim:
    found, name = project.pointer(), project.places.next
    target = pointer.resolve(found, backlog, name)
    if target.id and target.id in backlog.open:
        return Aim(target.id, backlog[target.id].milestone)
    if target.id:
        project.warn(
            f"{name}:{found.line}: the active phase, {target.id}, is already COMPLETE, so it is not followed."
        )
    return Aim(None, found.milestone, target.problem)


def open_milestone(wish: Aim, backlog: Backlog) -> Milestone | None:
    return wish.milestone or next(iter(backlog.open_milestones), None)


def ready(wish: Aim, backlog: Backlog, holders: Mapping[str, Claim]) -> Iterator[str]:
    if wish.problem:
        return
    if wish.task and wish.task not in holders and not backlog.blockers(wish.task):
        yield wish.task
    yield from (name for name in backlog.ready(holders, wish.milestone) if name != wish.task)


def held_back(name: str, wish: Aim, backlog: Backlog, holders: Mapping[str, Claim]) -> str | None:
    """Why an open row is not ready; None if it is."""
    if name in holders:
        return f"is {holders[name]}"
    if cycle := next((cycle for cycle in backlog.cycles if name in cycle[:50]), None):
        return f"is in a dependency cycle with {listed(other for other in cycle[1:] if other != name) or 'itself'}"
    if blockers := backlog.blockers(name):
        return f"waits for {listed(other if other in backlog else f'{other} (no such row)' for other in blockers)}"
    if wish.milestone and (milestone := backlog[name].milestone) != wish.milestone:
        finished = wish.milestone not in backlog.open_milestones
        state = "is finished; to go on, run: looptk resume" if finished else "is the open milestone"
        return f"is in {milestone.name or 'no milestone'}, and {wish.milestone} {state}"
    return wish.problem


def why_nothing(wish: Aim, backlog: Backlog, holders: Mapping[str, Claim], most: int = 20) -> str:
    if not backlog.open:
        return (
            "Nothing is ready: every row is COMPLETE."
            if backlog.rows
            else "Nothing is ready: there are no rows."
        )
    if wish.problem:
        return wish.problem
    names = list(backlog.open)
    lines = [f"  {name} {held_back(name, wish, backlog, holders)}" for name in names[:most]]
    return "\n".join(
        [
            "Nothing is ready.",
            *lines,
            *([f"  and {len(names) - most} more"] if len(names) > most else []),
        ]
    )


def require_next(project: Project, backlog: Backlog, holders: Mapping[str, Claim]) -> str:
    wish = aim(project, backlog)
    if name := next(ready(wish, backlog, holders), None):
        return name
    raise Refusal(why_nothing(wish, backlog, holders))
