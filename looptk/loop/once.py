"""`run --once`: one iteration for an outside scheduler, which is no person and so answers no stop."""

import dataclasses

from looptk.loop import waking
from looptk.loop.choosing import Options
from looptk.loop.engine import Loop
from looptk.project.stops import Reason, Stop
from looptk.task import report
from looptk.task.report import Report
from looptk.task.session import Session

_MORE, _RETRY, _IDLE, _PERSON = 60, 270, 1200, 3600


def iterate(session: Session, options: Options) -> tuple[Report, int, bool]:
    """The report, the seconds after which to call again, and whether the report is news."""
    if waking.waiting_for(session, options, ()) and (note := session.project.pointer().note):
        reason = Reason(note.stop) if note.stop in tuple(Reason) else Reason.BLOCKER
        return report.of(Stop(reason, note.why, note.needs), None, [], [], []), _PERSON, False
    made = Loop(session, dataclasses.replace(options, once=True, lanes=1)).run()
    if session.project.pointer().note:
        return made, _PERSON, True
    worked = bool(made.tasks)
    return (
        made,
        _RETRY
        if made.retry
        else _MORE
        if worked and made.stop is Reason.DONE and session.project.backlog().open
        else _IDLE,
        worked,
    )
