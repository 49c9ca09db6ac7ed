"""Work that is no row: one attempt to repair a red trunk, and followups whose time has come."""

from looptk.loop import selection
from looptk.pipeline import iteration
from looptk.pipeline.stages.protocol import Land
from looptk.project import followups
from looptk.project.names import BASELINE
from looptk.project.stops import Reason, Stuck
from looptk.project.trunk_branch import TrunkBranch
from looptk.referee.results import Objection, summary_of
from looptk.state.followups import Followup
from looptk.state.requirements import Requirement
from looptk.task import parking
from looptk.task.report import Outcome, TaskReport
from looptk.task.session import Session
from looptk.task.task import SideTask
from looptk.text import clip
from looptk.trunk import messages, move


def repair(session: Session, land: Land, objections: list[Objection], lane: int) -> TaskReport:
    """Give the coder one attempt at a red trunk. If it fails, park it and raise Stop."""
    trunk = session.trunk.current()
    summary = summary_of(objections)
    details = clip("\n\n".join(map(str, objections)), 5000)
    task = SideTask(session, Requirement(BASELINE, f"Repair trunk: {summary}", notes=details))
    task.lane = lane
    try:
        return iteration.iterate(task, land, park=False)
    except Stuck as stuck:
        why = f"{trunk.name} is red: {summary}"
        detail = f"{details} The attempt to repair it: {stuck.detail}"
        item = parking.park(task, Stuck(Reason.BASELINE, why, "", detail))
        raise selection.red_trunk_stop(trunk, objections, item) from None


def solve(session: Session, land: Land, item: Followup, lane: int) -> TaskReport:
    """Have the coder do what a followup asks, and resolve it."""
    project = session.project
    earlier = _solved_and_not_resolved(project.trunk, item)
    if earlier:
        report = TaskReport(item.id, Outcome.STALE, commit=earlier)
    else:
        notes = f"{item.why} {item.notes}".strip()
        task = SideTask(session, Requirement(item.id, item.title, notes=notes))
        task.lane = lane
        report = iteration.iterate(task, land)
    edit = followups.resolving(project.places.followups, item, f"commit {report.commit}")
    message = messages.compose(f"Resolve {item.id}: {item.title}", [("Resolves", item.id)])
    move.record(project, message, [edit])
    return report


def _solved_and_not_resolved(trunk: TrunkBranch, item: Followup) -> str | None:
    """Return the commit that solved a followup, if the run died right after landing it."""
    latest = trunk.repository.git(
        "log",
        "--format=%H%n%B",
        "--max-count=1",
        "--extended-regexp",
        f"--grep=^(Solves|Resolves): {item.id}$",
        trunk.ref,
        "--",
    )
    commit, *message = latest.split("\n")
    if f"Solves: {item.id}" in message:
        return commit
    return None
