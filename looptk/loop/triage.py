"""A person's answers to a stop or a parked task, which every iteration looks for first."""

import re
from dataclasses import replace

from looptk.loop import stop_note
from looptk.loop.backlog_view import BacklogView
from looptk.project import ready
from looptk.project.project import Project
from looptk.project.stops import Reason, Stop
from looptk.state import aside
from looptk.state.pointer import Note
from looptk.task import parking
from looptk.trunk import closing, conditions, messages, move
from looptk.trunk.bypass import TrunkWatch
from looptk.trunk.view import Trunk


def take_answers(project: Project, watch: TrunkWatch) -> None:
    """Act on what a person has done since the last look: resume, set rows aside, unpark tasks."""
    files = project.files
    with project.lock.writing():
        if files.pointer().answered:
            stop_note.resume(project, f"{project.places.next} was edited")

        _set_reverted_aside(project, watch.current())
        trunk = watch.current()
        pointed_at = ready.aim(files, project.warn).task
        answers = parking.answered(project.repository, trunk, files.followups(), pointed_at)
        for item, how in answers.items():
            parking.unpark(project, [item], how)
        parking.record_fingerprints(project.repository, trunk, files.followups())

        met = conditions.met(files.followups(), trunk.rows, trunk.has)
        waking = [item for item in met if item.parks]
        if waking:
            parking.unpark(project, waking, "its condition was met")


def _set_reverted_aside(project: Project, trunk: Trunk) -> None:
    """A row is COMPLETE only while its commit is in force, and is not done again unasked."""
    for name, revert in trunk.reverted.items():
        trailers = [("Reopened", f"{name} (reverted by {revert[:12]})")]
        message = messages.compose(f"Set {name} aside: its commit was reverted", trailers)
        edits = [closing.setting_aside(project.places, [name], aside.REVERTED)]
        if name not in trunk.rows.open:
            edits.append(closing.reopening(project.places, [trunk.rows[name]]))
        move.record(project, message, edits, always=True)


def after_answers(project: Project, view: BacklogView) -> BacklogView:
    """Return the view that `take_answers` would lead to. Nothing is written."""
    if project.files.pointer().answered:
        view = replace(view.after_resolving(view.parked.values()), note=None)
        if view.is_at_a_boundary:
            view = view.after_the_boundary()
    view = view.after_setting_aside(view.trunk.reverted, aside.REVERTED)
    answers = parking.answered(project.repository, view.trunk, view.followups, view.aim.task)
    return view.after_resolving(answers).after_waking()


def stop_in_force(view: BacklogView) -> Stop | None:
    """Return the stop that NEXT.md notes, unless a person has answered it.

    It holds the daemon and `run --once`. A plain `run` is itself an answer.
    """
    note = view.note
    if not note or _is_answered(view, note):
        return None
    reason = Reason(note.stop) if note.stop in tuple(Reason) else Reason.BLOCKER
    return Stop(reason, note.why, note.needs)


def _is_answered(view: BacklogView, note: Note) -> bool:
    """Return whether the followups that the note is about have been resolved."""
    still_open = {item.id for item in view.open_followups}
    if note.stop == Reason.DRIFT:
        return len(still_open) <= view.trunk.config.limits.open_followups
    named = re.search(r"(?:^Read|resolve) (F\d+)\b", note.needs)
    return named is not None and named[1] not in still_open
