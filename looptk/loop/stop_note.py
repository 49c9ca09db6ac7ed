"""The note in NEXT.md that says why the loop stopped, and a person's answer to it."""

from looptk.project import followups as deferring
from looptk.project import ready as picking
from looptk.project.project import Project
from looptk.project.stops import Stop
from looptk.state.edits import Edit
from looptk.state.followups import Followup
from looptk.state.pointer import Note
from looptk.task import parking
from looptk.text import counted
from looptk.trunk import messages
from looptk.trunk import move as advance


def write(project: Project, stop: Stop) -> None:
    edit = Edit(project.places.next, "pointer", {"note": [stop.reason.value, stop.why, stop.needs]})
    advance.record(
        project, messages.compose(f"Stop the loop: {stop.reason}", body=[stop.why]), [edit]
    )


def clear(project: Project) -> None:
    if project.pointer().note:
        advance.record(
            project, "Clear the loop's stop\n", [Edit(project.places.next, "pointer", {"note": []})]
        )


def resume(project: Project, how: str) -> tuple[Note | None, list[Followup], str | None]:
    """Clear the note, unpark every task and cross a boundary. Returns the note, the items and the new milestone."""
    with project.writing():
        found, backlog = project.pointer(), project.backlog()
        items, wish = list(deferring.parked(project).values()), picking.aim(project, backlog)
        block: dict[str, object] = {"note": []} if found.note or found.answered else {}
        opened = None
        if (
            wish.milestone
            and backlog.open_milestones
            and wish.milestone not in backlog.open_milestones
        ):
            opened = backlog.open_milestones[0].name
            block = {"note": [], "milestone": opened}
        if items or block:
            parking.unpark(
                project, items, how, [Edit(project.places.next, "pointer", block)] if block else []
            )
        return found.note, items, opened


def close_milestone(project: Project, name: str) -> None:
    """`milestones: continue`: one commit that sums the milestone up and opens the next."""
    with project.writing():
        backlog = project.backlog()
        rows = [row for row in backlog if row.milestone.name == name]
        following = backlog.open_milestones[0].name if backlog.open_milestones else ""
        title = f"[{name}-done] {counted(len(rows), 'requirement')} complete"
        trailers = [("Followup", item.id) for item in deferring.open_items(project)]
        message = messages.compose(title, trailers, [f"{row.id}: {row.text}" for row in rows[:100]])
        advance.record(
            project,
            message,
            [Edit(project.places.next, "pointer", {"note": [], "milestone": following})],
            always=True,
        )
