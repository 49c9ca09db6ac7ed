"""`check` and `verify`: the referee's steps, called by hand."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from looptk.errors import LooptkError, Refusal
from looptk.git import commits
from looptk.loop import advance, attempts, claiming, closing, deferring, messages, parking, phase_documents, running
from looptk.loop.advance import Step, TrunkMoved
from looptk.loop.job import Job
from looptk.loop.session import Event, Session
from looptk.loop.stages import check, code, land
from looptk.loop.stages.protocol import Verdict
from looptk.loop.trunk import Trunk
from looptk.loop.workplaces import Retirement
from looptk.referee import verify as verdicts
from looptk.referee.bench import Order
from looptk.referee.links import Link
from looptk.referee.results import Examination, Objection
from looptk.state.requirements import Requirement, Status
from looptk.text import argument, counted, slug


@dataclass(frozen=True)
class Verified:
    id: str
    objections: Sequence[Objection]
    status: Status
    changed: bool = False
    commit: str | None = None
    set_aside: Sequence[Objection] = ()

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "passed": not self.objections, "set_aside": [each.path for each in self.set_aside]}


def _provable(job: Job) -> Requirement:
    trunk = job.view(job.session.trunk())
    row = trunk.row(job.id)
    if trunk.link(row) or (trunk.config.reviews and job.place.tip()):
        return row
    where = f"{trunk.project.places.requirements}:{trunk.rows.table.line(trunk.rows.rows[job.id])}"
    raise Refusal(f"{where}: {job.id} names no test that looptk can run. Commit its test_module and test_function.")


def check_task(session: Session, name: str) -> Verified:
    job, trunk = Job(session, name), session.trunk()
    row = _provable(job)
    submission = check.screen(job, job.place.work(job.place.checkout()) or trunk.commit, trunk)
    return Verified(name, check.check(submission, trunk), row.status, set_aside=submission.ruling.set_aside)


def verify_task(session: Session, name: str) -> Verified:
    """Land the task's work if it has any; else test trunk."""
    project, job = session.project, Job(session, name)
    with project.writing():
        holder, trunk = claiming.held(project).get(name), session.trunk()
    if holder and holder.owner.startswith(claiming.LOOP) and running.current(project):
        raise Refusal(f"The loop is working on {name}. Let it finish, or run: looptk stop")
    commits.require_identity(project.home)
    row = _provable(job)
    work = job.place.work(job.place.checkout())
    submission = check.screen(job, work, trunk) if work else None
    if not submission or (submission.is_empty and not submission.ruling.objections and trunk.link(trunk.row(name))):
        return on_trunk(session, name)[0]
    if name not in deferring.parked(project):
        parking.restart(job)
    # A review is paid for, so it waits for the quick check. Without one, landing runs the same test anyway.
    objections = check.check(submission, trunk) if trunk.config.reviews else []
    verdict = Verdict(objections=tuple(objections)) if objections else attempts.conclude(code.STAGE, submission)
    aside = submission.ruling.set_aside
    if verdict.commit:
        return Verified(name, (), Status.COMPLETE, True, verdict.commit, aside)
    reopened = not row.is_open and on_trunk(session, name)[0].changed
    return Verified(name, verdict.objections, session.trunk().rows[name].status, reopened, None, aside)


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
            Order(trunk.commit, trunk.config, tuple(linked.values()) if name else None, gates=False)
        )
        if doubts := verdicts.doubts(seen, trunk.config):
            raise Refusal(f"{doubts[0]}\nNo status was changed.")
        try:
            return _correct(session, trunk, linked, seen, outcome)
        except TrunkMoved:
            continue
    raise LooptkError(f"{project.trunk} keeps moving. When it is quiet, run: looptk verify {argument(name or '--all')}")


def _correct(
    session: Session, tested: Trunk, linked: dict[Requirement, Link], seen: Examination, outcome: str
) -> list[Verified]:
    project = session.project
    objections = {row: verdicts.linked(link, tested.config, seen) for row, link in linked.items()}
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
            edits = [*(closing.edits(project, trunk, closed) if closed else ()), closing.reopening(project, reopened)]
            edits += [
                e for row in closed for e in phase_documents.on_landing(trunk, row, f"Verified by {linked[row]}.")
            ]
            retired = [Retirement(row.id, slug(row.id), None) for row in closed]
            step = Step(_message(closed, reopened, linked, outcome), edits, retires=retired)
            (commit,) = advance.advance(project, trunk.commit, [step])
    after = dict.fromkeys(closed, Status.COMPLETE) | dict.fromkeys(reopened, Status.PARTIAL)
    return [
        Verified(row.id, objections[row], after.get(row, row.status), row in after, commit if row in after else None)
        for row in linked
    ]


def _message(
    closed: list[Requirement], reopened: list[Requirement], linked: dict[Requirement, Link], outcome: str
) -> str:
    if len(closed + reopened) > 1:
        title = f"Correct the status of {counted(len(closed + reopened), 'row')} from their tests"
    else:
        title = (
            f"Close {closed[0].id}: its test already passes" if closed else f"Reopen {reopened[0].id}: its test fails"
        )
    trailers = [each for row in closed for each in (("Requirement", row.id), ("Verified-by", str(linked[row])))]
    trailers += [("Outcome", outcome)] * bool(closed) + [("Reopened", f"{row.id} ({linked[row]})") for row in reopened]
    return messages.compose(title, trailers)
