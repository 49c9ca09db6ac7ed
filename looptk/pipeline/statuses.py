"""Tests trunk, and corrects the rows' statuses from what it sees."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from looptk.errors import LooptkError, Refusal
from looptk.git import commits
from looptk.pipeline.stages import deploy, land
from looptk.project.run_lock import Event
from looptk.referee import verify as verdicts
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.results import Objection, SuiteRun
from looptk.state.requirements import Requirement, Status
from looptk.task.session import Session
from looptk.text import argument, counted
from looptk.trunk import closing, messages
from looptk.trunk import move as advance
from looptk.trunk.move import TrunkMoved
from looptk.trunk.view import Trunk


@dataclass(frozen=True)
class Verified:
    id: str
    objections: Sequence[Objection]
    status: Status
    changed: bool = False
    commit: str | None = None
    set_aside: Sequence[Objection] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            **asdict(self),
            "passed": not self.objections,
            "set_aside": [each.path for each in self.set_aside],
        }


def on_trunk(session: Session, name: str | None, outcome: str = "verified") -> list[Verified]:
    """Test trunk once, and correct the status of this row, or of every row that has a linked test."""
    project = session.project
    commits.require_identity(project.require_home())
    for _ in range(land.REBUILDS):
        trunk = session.trunk()
        rows = [trunk.row(name)] if name else list(trunk.rows)
        linked = {row: link for row in rows if (link := trunk.link(row))}
        if not linked:
            return []
        session.observe(Event(name or "", f"testing {project.trunk}", "verify"))
        seen = session.examine_trunk(
            SuiteRequest(
                trunk.commit, trunk.config, tuple(linked.values()) if name else None, gates=False
            )
        )
        if doubts := verdicts.run_faults(seen, trunk.config):
            raise Refusal(f"{doubts[0]}\nNo status was changed.")
        try:
            return _correct(session, trunk, linked, seen, outcome)
        except TrunkMoved:
            continue
    raise LooptkError(
        f"{project.trunk} keeps moving. When it is quiet, run: looptk verify {argument(name or '--all')}"
    )


def _correct(
    session: Session, tested: Trunk, linked: dict[Requirement, Link], seen: SuiteRun, outcome: str
) -> list[Verified]:
    project = session.project
    objections = {row: verdicts.linked(link, tested.config, seen) for row, link in linked.items()}
    waiting = Objection("deploy", "It has not been checked live yet. To deploy it, run: looptk run")
    objections |= {
        row: [waiting] for row in linked if not objections[row] and deploy.awaits(tested, row.id)
    }
    closed = [row for row in linked if row.is_open and not objections[row]]
    reopened = [row for row in linked if not row.is_open and objections[row]]
    commit = None
    with project.writing():
        trunk = session.trunk()
        if trunk.code != tested.code or any(
            row.id not in trunk.rows or trunk.rows[row.id] != row for row in closed + reopened
        ):
            raise TrunkMoved
        if closed or reopened:
            how = {row: f"Verified by {linked[row]}." for row in closed}
            step = closing.step(trunk, _message(closed, reopened, linked, outcome), how)
            step = replace(step, edits=[*step.edits, closing.reopening(project, reopened)])
            (commit,) = advance.advance(project, trunk.commit, [step])
    after = dict.fromkeys(closed, Status.COMPLETE) | dict.fromkeys(reopened, Status.PARTIAL)
    return [
        Verified(
            row.id,
            objections[row],
            after.get(row, row.status),
            row in after,
            commit if row in after else None,
        )
        for row in linked
    ]


def _message(
    closed: list[Requirement],
    reopened: list[Requirement],
    linked: dict[Requirement, Link],
    outcome: str,
) -> str:
    if len(closed + reopened) > 1:
        title = f"Correct the status of {counted(len(closed + reopened), 'row')} from their tests"
    else:
        title = (
            f"Close {closed[0].id}: its test already passes"
            if closed
            else f"Reopen {reopened[0].id}: its test fails"
        )
    trailers = [
        each
        for row in closed
        for each in (("Requirement", row.id), ("Verified-by", str(linked[row])))
    ]
    trailers += [("Outcome", outcome)] * bool(closed) + [
        ("Reopened", f"{row.id} ({linked[row]})") for row in reopened
    ]
    return messages.compose(title, trailers)
