"""Work that is no row: one attempt to repair a red trunk, and followups whose time has come."""

import contextlib

from looptk.pipeline import iteration
from looptk.pipeline.stages.protocol import Land
from looptk.project import followups as deferring
from looptk.project.stops import Reason, Stop, Stuck
from looptk.referee.results import Objection
from looptk.state.followups import Followup
from looptk.state.requirements import Requirement
from looptk.task.report import Outcome, TaskReport
from looptk.task.session import Session
from looptk.task.task import BASELINE, SideTask
from looptk.text import clip, listed
from looptk.trunk import messages
from looptk.trunk import move as advance


def repair(session: Session, land: Land, faults: list[Objection]) -> TaskReport:
    project = session.project
    summary, details = (
        listed((fault.summary.rstrip(".") for fault in faults), 3),
        clip("\n\n".join(map(str, faults)), 5000),
    )
    why = f"{project.trunk} is red: {summary}"
    job = SideTask(session, Requirement(BASELINE, f"Repair trunk: {summary}", notes=details))
    if BASELINE not in deferring.parked(project):
        try:
            return iteration.iterate(job, land, park=False)
        except Stuck as stuck:
            with contextlib.suppress(Stuck), iteration.parked_if_stuck(job):
                raise Stuck(
                    Reason.BASELINE, why, "", f"{details} The attempt to repair it: {stuck.detail}"
                ) from None
    where = f"{deferring.parked(project)[BASELINE].id} in {project.places.followups}"
    raise Stop(
        Reason.BASELINE,
        why,
        f"Read {where}. Mend trunk, or list the tests as `tests.known_failing`. Then run: looptk run",
    )


def solve(session: Session, land: Land, item: Followup) -> TaskReport:
    project = session.project
    # A run that died after landing has left only the small commit to make.
    options = (
        "--format=%H%n%B",
        "--max-count=1",
        "--extended-regexp",
        f"--grep=^(Solves|Resolves): {item.id}$",
    )
    last, *message = project.repository.git("log", *options, project.trunk_ref, "--").split("\n")
    earlier = last if f"Solves: {item.id}" in message else None
    job = SideTask(
        session, Requirement(item.id, item.title, notes=f"{item.why} {item.notes}".strip())
    )
    report = (
        TaskReport(item.id, Outcome.STALE, commit=earlier)
        if earlier
        else iteration.iterate(job, land)
    )
    edit = deferring.resolving(project, item, f"commit {report.commit}")
    advance.record(
        project,
        messages.compose(f"Resolve {item.id}: {item.title}", [("Resolves", item.id)]),
        [edit],
    )
    return report
