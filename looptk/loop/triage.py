"""What every iteration starts with: a person's answers, and the followups."""

from looptk.loop import stop_note as notes
from looptk.project import followups as deferring
from looptk.project import ready as picking
from looptk.project.stops import Reason, Stop
from looptk.state.followups import Followup
from looptk.task import parking
from looptk.task.session import Session
from looptk.text import listed
from looptk.trunk import conditions

_URGENT = ("P0", "P1")


def take_answers(session: Session) -> list[Followup]:
    """Act on what a person has done since the last look. Returns the other followups whose condition is met."""
    project = session.project
    with project.writing():
        if project.pointer().answered:
            notes.resume(project, f"{project.places.next} was edited")
        parking.review_parked(
            project, session.trunk(), picking.aim(project, project.backlog()).task
        )
        met = conditions.met(project, session.trunk())
        if waking := [item for item in met if item.parks]:
            parking.unpark(project, waking, "its condition was met")
    return [item for item in met if not item.parks]


def require_attention_elsewhere(session: Session) -> None:
    """Stop if the followups need a person more than the backlog needs an agent."""
    project, items = session.project, deferring.open_items(session.project)
    where, most = project.places.followups, session.trunk().config.limits.open_followups
    if urgent := [item for item in items if item.severity in _URGENT]:
        why = f"{urgent[0].id} is open at {urgent[0].severity}: {urgent[0].title}"
        raise Stop(
            Reason.BLOCKER,
            why,
            f"Settle it ({where}:{urgent[0].line}), then run: looptk followup resolve {urgent[0].id}",
        )
    if len(items) > most:
        why = f"{len(items)} followups are open ({listed(item.id for item in items)}), and the limit is {most}"
        raise Stop(
            Reason.DRIFT, why, f"Resolve or promote some in {where}; see: looptk followup list"
        )
