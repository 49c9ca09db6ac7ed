"""Whether a run that nobody has asked for may start. Human gates hold here."""

import re

from looptk.loop import triage
from looptk.loop.choosing import Options, choose
from looptk.loop.selection import BacklogView
from looptk.project import followups as deferring
from looptk.project.stops import Reason, Stop
from looptk.state.pointer import Note
from looptk.task.session import Session
from looptk.text import one_line


def waiting_for(session: Session, options: Options, last_stop: tuple[str, ...]) -> str | None:
    """What to wait for, or None to run. It calls no agent and runs no test."""
    project = session.project
    due = triage.take_answers(session)
    if note := project.pointer().note:
        return None if _answered(session, note) else f"a person: {note.why}. {note.needs}"
    trunk = session.trunk()
    outlook = BacklogView(project, trunk, session.baselines.recalled(trunk.code))
    solvable = trunk.config.followups == "solve" and any(
        item.id not in outlook.parked for item in due
    )
    if solvable or any(claim.is_loops for claim in outlook.claims.values()):
        return None
    try:
        choose(outlook, options, landed=0)
    except Stop as stop:
        if not stop.noted and last_stop == (stop.reason, stop.why, stop.needs):
            return (
                "a new row"
                if stop.reason is Reason.DONE
                else f"a change, since {one_line(stop.needs, 300)}"
            )
    return None


def _answered(session: Session, note: Note) -> bool:
    """`resume` and an edit of NEXT.md take the note away. Resolving the followup that it names is an answer too."""
    still_open = {item.id for item in deferring.open_items(session.project)}
    if note.stop == Reason.DRIFT:
        return len(still_open) <= session.trunk().config.limits.open_followups
    named = re.search(r"(?:^Read|resolve) (F\d+)\b", note.needs)
    return bool(named and named[1] not in still_open)
