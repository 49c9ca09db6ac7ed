"""One task, through every stage that is on."""

import contextlib
from dataclasses import dataclass

from looptk.config import FILE, STAGES, Config
from looptk.errors import LooptkError
from looptk.pipeline import attempts
from looptk.pipeline.stages import artefacts, code, deploy, discover, plan, review, spec, tests
from looptk.pipeline.stages.check import Submission
from looptk.pipeline.stages.protocol import Land, Stage, Verdict
from looptk.project.stops import Reason, Stop
from looptk.referee import links
from looptk.task.report import Outcome, TaskReport
from looptk.task.task import Task
from looptk.text import argument

AHEAD = (plan.STAGE, spec.STAGE, tests.STAGE)
STEPS = (*STAGES[:-1], "land", "deploy")


@dataclass(frozen=True)
class Span:
    """`--from` and `--until`."""

    first: str | None = None
    last: str | None = None

    def __contains__(self, step: str) -> bool:
        return (
            STEPS.index(self.first or STEPS[0])
            <= STEPS.index(step)
            <= STEPS.index(self.last or STEPS[-1])
        )

    def require_in(self, config: Config) -> None:
        if self.first and self.first not in self:
            raise LooptkError(
                f"--from {self.first} comes after --until {self.last}. The order is: {', '.join(STEPS)}."
            )
        for step in (self.first, self.last):
            if step and step not in (*config.stages, "code", "land"):
                raise LooptkError(
                    f"The {step} stage is not on. Add it to `stages` in {FILE}, and commit that."
                )


def work(job: Task, land: Land, span: Span = Span()) -> TaskReport:
    """Raises Stuck if the task needs a person."""
    config = job.session.trunk().config
    commit = discover.by_test(job, land) if job.is_row else None
    if (
        not commit
        and job.is_row
        and "discover" in config.stages
        and "discover" in span
        and not _has_landed(job)
    ):
        commit = discover.by_agent(job)
    if commit:
        return TaskReport(job.id, Outcome.STALE, commit=commit)
    if not _has_landed(job) and not (commit := _build(job, land, span)):
        return _left(job, span)
    if job.is_row and config.deploys:
        if "deploy" not in span:
            return _left(job, span, commit)
        evidence = deploy.deploy(job)
        commit = commit or evidence
    return TaskReport(job.id, Outcome.LANDED, job.assists, commit)


def _build(job: Task, land: Land, span: Span) -> str | None:
    """The commit that landed; None if the span ends before that."""
    while reach_the_code(job, span) and _may_enter(job, "code", span):
        with contextlib.suppress(artefacts.Outdated):
            return clear(job, code.Code(land), span)
    return None


def reach_the_code(job: Task, span: Span = Span()) -> bool:
    """Clear the stages ahead of it. False if the span ends among them."""
    while (stage := current_stage(job)) is not code.STAGE and _may_enter(job, stage.name, span):
        with contextlib.suppress(artefacts.Outdated):
            clear(job, stage)
    return stage is code.STAGE


def _has_landed(job: Task) -> bool:
    """Whether the task re-enters at deploy. A row whose test a person has since made to fail goes back to the coder."""
    trunk = job.session.trunk()
    if not job.is_row or not deploy.awaits(trunk, job.id):
        return False
    link = trunk.link(job.row(trunk))
    return (
        links.answer(link, job.session.baseline(trunk), trunk.config.tests).passed
        if link
        else bool(job.record.landed)
    )


def _may_enter(job: Task, stage: str, span: Span) -> bool:
    """False past the end of the span. Before its start, the stage's work is what is missing."""
    if stage in span or stage not in Span(None, span.last):
        return stage in span
    if (
        stage == "code"
        and span.first != "deploy"
        and not attempts.submitted(job, code.STAGE).is_empty
    ):
        return True
    why = f"{job.id} cannot start at {span.first}: its {stage} stage is not through"
    raise Stop(
        Reason.BLOCKER, why, f"Run: looptk run --from {stage} {argument(job.id)}", noted=False
    )


def _left(job: Task, span: Span, commit: str | None = None) -> TaskReport:
    where = (
        "is on trunk, not deployed"
        if commit or not job.place.tip()
        else f"is on {job.place.branch}"
    )
    return TaskReport(
        job.id,
        Outcome.STOPPED,
        job.assists,
        commit,
        f"through {span.last}" + f"; its work {where}" * bool(commit or job.place.tip()),
        left=True,
    )


def current_stage(job: Task) -> Stage:
    artefacts.drop_if_outdated(job)
    view = job.view(job.session.trunk())
    waiting = (
        stage
        for stage in AHEAD
        if stage.name in view.config.stages and stage.name not in job.record.finished
    )
    return next((stage for stage in waiting if job.is_row and stage.wanted(job, view)), code.STAGE)


def clear(job: Task, stage: Stage, span: Span = Span()) -> str | None:
    """Attempts, each refused one followed by an assist, until the work is accepted or the span ends."""
    # What a crash or a stop left on the branch is trusted as work, and never for its verdict.
    submission, result = attempts.submitted(job, stage), None
    if submission.is_empty:
        result, submission = attempts.dispatch(job, stage)
    while True:
        objections = attempts.gate(stage, submission, result)
        verdict = (
            Verdict(objections=tuple(objections))
            if objections
            else _conclude(stage, submission, span)
        )
        if not verdict.objections:
            return verdict.commit
        if artefacts.drop_if_outdated(
            job
        ):  # no attempt could mend a conflict in what it may not touch
            raise artefacts.Outdated(
                f"What was written ahead of {job.id}'s code is out of date. Try again."
            )
        attempts.refuse(job, verdict.objections, judged_again=result is None)
        result, submission = attempts.dispatch(job, stage)


def _conclude(stage: Stage, submission: Submission, span: Span) -> Verdict:
    if span.last not in ("code", "review"):
        return attempts.conclude(stage, submission)
    return Verdict(
        objections=tuple(review.review(submission, stage.name) if span.last == "review" else ())
    )
