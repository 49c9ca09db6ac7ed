"""`draft`, `dispatch`, `review` and `escalate`: the pipeline's own steps, one at a time."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from looptk.config import FILE
from looptk.errors import FileError, Refusal
from looptk.loop import checkup
from looptk.pipeline import attempts, iteration
from looptk.pipeline import sequence as pipeline
from looptk.pipeline.stages import code, plan
from looptk.pipeline.stages import review as reviews
from looptk.project import claims as claiming
from looptk.project import followups as deferring
from looptk.referee.results import Objection
from looptk.task import parking
from looptk.task.session import Session
from looptk.task.task import Task
from looptk.text import argument


def take(
    step: Callable[[Task], dict[str, Any]], session: Session, name: str | None, owner: str | None
) -> dict[str, Any]:
    """Take one step on a task, claiming it first if need be. The claim stands afterwards."""
    project, owner = session.project, claiming.owner_named(owner)
    name = claiming.require_task(project, name, owner)
    session.trunk().row(name)
    if item := deferring.parked(project).get(name):
        raise Refusal(f"{name} is parked behind {item.id}. To try again, run: looptk resume")
    checkup.require(session.trunk())
    claiming.claim(project, name, owner)
    job = Task(session, name)
    parking.restart(job)
    with iteration.parked_if_stuck(job):
        return {"id": name, **step(job)}


def _verdict(job: Task, objections: Sequence[Objection], **more: object) -> dict[str, Any]:
    if objections:
        attempts.refuse(job, objections)
    return {
        "passed": not objections,
        "objections": [asdict(each) for each in objections],
        "set_aside": [],
        **more,
    }


def draft(job: Task) -> dict[str, Any]:
    view = job.view(job.session.trunk())
    if not plan.STAGE.wanted(job, view):
        raise Refusal(f"{job.id} already has its document, {job.row(view).file}.")
    pipeline.clear(job, plan.STAGE)
    return _verdict(job, (), path=job.record.cells["requirement_file"])


def dispatch(job: Task) -> dict[str, Any]:
    pipeline.reach_the_code(job)
    result, submission = attempts.dispatch(job, code.STAGE)
    return _verdict(
        job,
        attempts.gate(code.STAGE, submission, result),
        status=result.status,
        attempt=job.record.attempts,
    )


def review(job: Task) -> dict[str, Any]:
    if not job.session.trunk().config.agents.playing("reviewer"):
        raise FileError(
            FILE,
            None,
            "names no reviewer. Add `agents.reviewer` or `agents.default`, and commit it.",
        )
    submission = attempts.submitted(job, code.STAGE)
    objections = (
        submission.ruling.objections
        or code.STAGE.gate(submission)
        or reviews.review(submission, code.STAGE.name)
    )
    return _verdict(job, objections, remarks=job.record.remarks.get(code.STAGE.name, []))


def escalate(job: Task) -> dict[str, Any]:
    if not job.record.refused:
        raise Refusal(
            f"{job.id} has no failed attempt to escalate. To make one: looptk dispatch {argument(job.id)}"
        )
    decision = attempts.assist(job, pipeline.current_stage(job))
    return _verdict(job, (), decision=decision, brief=job.record.advice)
