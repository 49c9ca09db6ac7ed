"""What is written down at the end of a milestone, and at the end of a run."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from looptk.errors import Cancelled, HomeNotReady, LooptkError, Unavailable
from looptk.loop import stop_note
from looptk.project import claims, costs, journal
from looptk.project.costs import Ledger
from looptk.project.project import Project
from looptk.project.stops import Reason, Stop
from looptk.task import report, story
from looptk.task.report import Report, TaskReport
from looptk.task.session import Session
from looptk.task.task import Task


def finish_milestone(project: Project, name: str, ledger: Ledger) -> None:
    """Record that a milestone is finished. With `milestones: continue`, open the next."""
    policy = project.trunk_config().milestones
    journal.append(
        project.runtime,
        "boundary",
        milestone=name,
        outcome=policy,
        task=None,
        model=None,
        duration=0,
        usage=costs.totalled(ledger.spends),
    )
    if policy == "continue":
        stop_note.close_milestone(project, name)


def stop_for(error: LooptkError | Cancelled, exceeded: Stop | None) -> Stop:
    """Return the stop that an error amounts to. `exceeded` is the limit that cancelled the run."""
    if isinstance(error, Stop):
        return error
    if isinstance(error, Cancelled):
        needs = "To go on, run: looptk run"
        return exceeded or Stop(Reason.CANCELLED, "the run was interrupted", needs, noted=False)
    why, _, advice = str(error).partition(". ")
    if isinstance(error, Unavailable):
        why, advice = error.why, error.advice
    needs = f"{advice.rstrip('.')}. Then run: looptk run" if advice else "Run: looptk run"
    return Stop(Reason.BLOCKER, why, needs, noted=False, retry=True)


def put_everything_down(session: Session, stop: Stop) -> None:
    """Let go of every claim, and leave the note."""
    project = session.project
    with contextlib.suppress(HomeNotReady):
        for name, claim in claims.held(project).items():
            if claim.is_loops:  # left by a run that died, and not taken up by this one
                from looptk.pipeline import iteration  # late, as in `lanes`

                iteration.put_down(Task(session, name))
        if stop.noted:
            stop_note.write(project, stop)
        elif stop.reason is Reason.DONE:
            stop_note.clear(project)


def report_of(
    session: Session, stop: Stop, milestone: str | None, tasks: Sequence[TaskReport]
) -> Report:
    """Return the run's report, which the journal keeps too."""
    made = report.of(stop, milestone, tasks, session.ledger.spends, session.notes)
    with contextlib.suppress(LooptkError):  # a state file that is broken must not cost the report
        told = [story.told(session.project, each) for each in made.tasks]
        made = replace(made, tasks=told, needs_you=story.needs_you(session.project))
    journal.append(
        session.project.runtime,
        "stop",
        milestone=milestone,
        outcome=stop.reason,
        usage=made.usage,
        report=made.as_json(),
    )
    return made
