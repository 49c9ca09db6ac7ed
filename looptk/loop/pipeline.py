"""One task, through every stage that is on."""

from looptk.loop import attempts
from looptk.loop.job import Job
from looptk.loop.stages import artefacts, code, plan
from looptk.loop.stages.protocol import Stage, Verdict

AHEAD = (plan.STAGE,)


def work(job: Job) -> str:
    """Return the commit that landed, or raise Stuck."""
    while (stage := current_stage(job)) is not code.STAGE:
        clear(job, stage)
    return clear(job, code.STAGE)


def current_stage(job: Job) -> Stage:
    artefacts.drop_if_outdated(job)
    view = job.view(job.session.trunk())
    waiting = (stage for stage in AHEAD if stage.name in view.config.stages and stage.name not in job.record.finished)
    return next((stage for stage in waiting if job.is_row and stage.wanted(job, view)), code.STAGE)


def clear(job: Job, stage: Stage) -> str:
    """Attempts, each refused one followed by an assist, until the stage's work is accepted."""
    # What a crash or a stop left on the branch is trusted as work, and never for its verdict.
    submission, result = attempts.submitted(job, stage), None
    if submission.is_empty:
        result, submission = attempts.dispatch(job, stage)
    while True:
        objections = attempts.gate(stage, submission, result)
        verdict = Verdict(objections=tuple(objections)) if objections else attempts.conclude(stage, submission)
        if verdict.commit:
            return verdict.commit
        attempts.refuse(job, verdict.objections, judged_again=result is None)
        result, submission = attempts.dispatch(job, stage)
