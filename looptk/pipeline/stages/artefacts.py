"""What is written ahead of the code. It waits on the task's branch, and lands with the code."""

from collections.abc import Callable

from looptk.errors import Refusal
from looptk.git.changes import Change
from looptk.pipeline.stages.check import Submission
from looptk.pipeline.stages.protocol import Verdict
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task.task import Task


class Outdated(Refusal):
    """The artefacts were dropped during a later stage, so the task starts again at the first."""


def only(changes: list[Change], allowed: Callable[[Change], bool], what: str) -> Ruling:
    strays = [change for change in changes if not allowed(change)]
    objections = [
        Objection(
            "scope", f"{c.path} was {c.verb}, and you may only {what} (rule: scope).", path=c.path
        )
        for c in strays
    ]
    return Ruling(objections, {change.path for change in strays})


def require_document(submission: Submission, path: str) -> list[Objection]:
    written = submission.job.session.objects.read(submission.tree, path) or b""
    return submission.ruling.objections or (
        [] if written.strip() else [Objection("no-change", f"{path} was not written.")]
    )


def keep(submission: Submission, stage: str, cells: dict[str, str]) -> Verdict:
    """From here on the artefact is part of the bar, and later roles cannot change it."""
    job, record = submission.job, submission.job.record
    commit = submission.commit(submission.tree, submission.base)
    job.place.keep(commit)
    job.place.reset(commit)
    job.remember(
        artefacts=commit,
        artefacts_base=submission.base,
        cells=record.cells | cells,
        finished=[*record.finished, stage],
        criteria=job.row(job.session.trunk()).criteria,
        attempts=0,
        feedback="",
        conversation="",
        decision="",
        advice="",
    )
    job.say(f"the {stage} stage is finished, on {job.place.branch}")
    return Verdict(commit)


def drop_if_outdated(job: Task) -> bool:
    """Artefacts elaborate a row, so they go when a person changes it, or when trunk has gone another way."""
    trunk, record = job.session.trunk(), job.record
    if not record.artefacts or (
        job.row(trunk).criteria == record.criteria and not job.with_artefacts(trunk.commit)[1]
    ):
        return False
    job.say("the row or trunk has changed, so its plan, spec and tests are written afresh")
    job.place.reset(trunk.commit)
    job.remember(
        artefacts="",
        artefacts_base="",
        cells={},
        finished=[],
        conversation="",
        feedback="",
        attempts=0,
        refused=False,
    )
    return True
