"""The note in NEXT.md that says why the loop stopped, and a person's answer to it."""

from typing import NamedTuple

from looptk.project import followups, ready
from looptk.project.project import Project
from looptk.project.stops import Stop
from looptk.state.edits import Edit
from looptk.state.followups import Followup
from looptk.state.pointer import Note
from looptk.task import parking
from looptk.text import counted
from looptk.trunk import messages, move

_MOST_ROWS_LISTED = 100


def write(project: Project, stop: Stop) -> None:
    edit = Edit(project.places.next, "pointer", {"note": [stop.reason.value, stop.why, stop.needs]})
    message = messages.compose(f"Stop the loop: {stop.reason}", body=[stop.why])
    move.record(project, message, [edit])


def clear(project: Project) -> None:
    if project.files.pointer().note:
        edit = Edit(project.places.next, "pointer", {"note": []})
        move.record(project, "Clear the loop's stop\n", [edit])


class Resumed(NamedTuple):
    cleared: Note | None
    unparked: list[Followup]
    opened: str | None
    """The milestone that was opened; empty for the rows that have none."""

    @property
    def changed_anything(self) -> bool:
        return bool(self.cleared or self.unparked) or self.opened is not None


def resume(project: Project, how: str) -> Resumed:
    """Clear the note, unpark every task, and open the next milestone if one is finished."""
    with project.lock.writing():
        pointer = project.files.pointer()
        items = list(followups.parked(project.files.followups()).values())
        opened = _next_milestone(project)
        changes: dict[str, object] = {}
        if opened is not None:
            changes = {"note": [], "milestone": opened}
        elif pointer.note or pointer.answered:
            changes = {"note": []}
        edits = [Edit(project.places.next, "pointer", changes)] if changes else []
        if items or edits:
            parking.unpark(project, items, how, edits)
        return Resumed(pointer.note, items, opened)


def _next_milestone(project: Project) -> str | None:
    """Return the milestone to open, if the one that NEXT.md names is finished."""
    named = ready.aim(project.files, project.warn).milestone
    still_open = project.files.backlog().open_milestones
    if named and still_open and named not in still_open:
        return still_open[0].name
    return None


def close_milestone(project: Project, name: str) -> None:
    """Make one commit that sums a milestone up and opens the next."""
    with project.lock.writing():
        backlog = project.files.backlog()
        rows = [row for row in backlog if row.milestone.name == name]
        following = backlog.open_milestones[0].name if backlog.open_milestones else ""
        title = f"[{name}-done] {counted(len(rows), 'requirement')} complete"
        trailers = [("Followup", item.id) for item in project.files.open_followups()]
        body = [f"{row.id}: {row.text}" for row in rows[:_MOST_ROWS_LISTED]]
        edit = Edit(project.places.next, "pointer", {"note": [], "milestone": following})
        move.record(project, messages.compose(title, trailers, body), [edit], always=True)
