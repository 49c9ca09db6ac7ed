"""`check` and `verify`: the referee's steps, called by hand."""

from typing import Any

from looptk.errors import LooptkError, Refusal
from looptk.git import commits
from looptk.loop import preflight
from looptk.pipeline import attempts, iteration
from looptk.pipeline.stages import check, code, deploy
from looptk.pipeline.stages.protocol import Verdict
from looptk.pipeline.statuses import Verified, on_trunk
from looptk.project import claims as claiming
from looptk.project import followups as deferring
from looptk.project import run_lock as running
from looptk.project.project import Project
from looptk.state.requirements import Requirement, Status
from looptk.task import parking
from looptk.task.session import Session
from looptk.task.task import Task


def _provable(job: Task) -> Requirement:
    trunk = job.view(job.session.trunk())
    row = trunk.row(job.id)
    if trunk.link(row) or (trunk.config.reviews and job.place.tip()):
        return row
    where = f"{trunk.project.places.requirements}:{trunk.rows.table.line(trunk.rows.rows[job.id])}"
    raise Refusal(
        f"{where}: {job.id} names no test that looptk can run. Commit its test_module and test_function."
    )


def check_task(session: Session, name: str) -> Verified:
    job, trunk = Task(session, name), session.trunk()
    row = _provable(job)
    submission = check.screen(job, job.place.work(job.place.checkout()) or trunk.commit, trunk)
    return Verified(
        name, check.check(submission, trunk), row.status, set_aside=submission.ruling.set_aside
    )


def subject(project: Project, name: str | None, owner: str | None, every: bool) -> str | None:
    """The task to verify, once the project is fit for it; None for every row."""
    if every and name is not None:
        raise LooptkError("Give an id or --all, not both.")
    preflight.require(project)
    return None if every else claiming.require_task(project, name, owner)


def summary(rows: list[Verified]) -> dict[str, Any]:
    return {
        "passed": not any(row.objections for row in rows),
        "rows": [row.as_json() for row in rows],
    }


def verify_task(session: Session, name: str) -> Verified:
    """Land the task's work if it has any; else test trunk."""
    project, job = session.project, Task(session, name)
    with project.writing():
        holder, trunk = claiming.held(project).get(name), session.trunk()
    if holder and holder.is_loops and running.current(project):
        raise Refusal(f"The loop is working on {name}. Let it finish, or run: looptk stop")
    commits.require_identity(project.home)
    row = _provable(job)
    work = job.place.work(job.place.checkout())
    submission = check.screen(job, work, trunk) if work else None
    if not submission or (
        submission.is_empty and not submission.ruling.objections and trunk.link(trunk.row(name))
    ):
        verified = on_trunk(session, name)[0]
        return (
            _deployed(job, verified)
            if [each.rule for each in verified.objections] == ["deploy"]
            else verified
        )
    if name not in deferring.parked(project):
        parking.restart(job)
    # A review is paid for, so it waits for the quick check. Without one, landing runs the same test anyway.
    objections = check.check(submission, trunk) if trunk.config.reviews else []
    verdict = (
        Verdict(objections=tuple(objections))
        if objections
        else attempts.conclude(code.STAGE, submission)
    )
    aside = submission.ruling.set_aside
    if verdict.commit:
        verified = Verified(name, (), Status.COMPLETE, True, verdict.commit, aside)
        return _deployed(job, verified) if trunk.config.deploys else verified
    reopened = not row.is_open and on_trunk(session, name)[0].changed
    return Verified(
        name, verdict.objections, session.trunk().rows[name].status, reopened, None, aside
    )


def _deployed(job: Task, landed: Verified) -> Verified:
    with iteration.parked_if_stuck(job):
        evidence = deploy.deploy(job)
    return Verified(job.id, (), Status.COMPLETE, True, landed.commit or evidence, landed.set_aside)
