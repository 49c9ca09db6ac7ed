"""`run --once`: one iteration for an outside scheduler, which is no person and answers no stop."""

from dataclasses import replace
from typing import NamedTuple

from looptk.loop import backlog_view, triage
from looptk.loop.engine import Loop
from looptk.loop.selection import Options
from looptk.project.stops import Reason
from looptk.task import report
from looptk.task.report import Report
from looptk.task.session import Session

# Seconds until the next call.
_WITH_MORE_TO_DO = 60
_AFTER_A_PASSING_FAULT = 270
_WHEN_IDLE = 1200
_WHEN_A_PERSON_IS_NEEDED = 3600


class Iteration(NamedTuple):
    report: Report
    wake_after: int
    """Seconds after which to call again."""
    is_news: bool
    """The report is worth a notification."""


def iterate(session: Session, options: Options) -> Iteration:
    project = session.project
    triage.take_answers(project, session.trunk)
    stop = triage.stop_in_force(backlog_view.look(project, session.trunk.current(), None))
    if stop:
        return Iteration(report.of(stop), _WHEN_A_PERSON_IS_NEEDED, is_news=False)

    made = Loop(session, replace(options, once=True, lanes=1)).run()
    has_worked = bool(made.tasks)
    if project.files.pointer().note:
        return Iteration(made, _WHEN_A_PERSON_IS_NEEDED, is_news=True)
    if made.retry:
        return Iteration(made, _AFTER_A_PASSING_FAULT, is_news=has_worked)
    if has_worked and made.stop is Reason.DONE and project.files.backlog().open:
        return Iteration(made, _WITH_MORE_TO_DO, is_news=True)
    return Iteration(made, _WHEN_IDLE, is_news=has_worked)
