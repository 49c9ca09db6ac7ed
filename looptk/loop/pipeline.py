"""One task, from its worktree to trunk."""

from collections.abc import Sequence

from looptk.agents.attempt import Result
from looptk.agents.protocol import Status
from looptk.loop.job import Job
from looptk.loop.stages import check, code, land
from looptk.loop.stages.land import Verdict
from looptk.loop.stops import Reason, Stuck
from looptk.referee.results import Objection
from looptk.text import argument, clip, counted, one_line


def work(job: Job) -> str:
    """Return the commit that landed, or raise Stuck."""
    job.assists = max(job.record.attempts - 1, 0)
    verdict = _judge_earlier_work(job)
    while not verdict.commit:
        _spend_assist(job, verdict.objections)
        result, commit = code.dispatch(job)
        verdict = _judge_attempt(job, result, commit)
    return verdict.commit


def _judge_earlier_work(job: Job) -> Verdict:
    """A branch left by a crash or a stop is trusted for its work, never for its verdict."""
    earlier = job.place.work(job.place.checkout())
    submission = check.screen(job, earlier, job.session.trunk()) if earlier else None
    return _judge(submission) if submission and not submission.is_empty else Verdict()


def _judge_attempt(job: Job, result: Result, commit: str) -> Verdict:
    if result.status is Status.BLOCKED:
        question = result.summary or "it gave no reason"
        raise Stuck(
            Reason.BLOCKER, f"the coder is blocked on {job.id}: {one_line(question, 200)}", "Answer it", question
        )
    verdict = _judge(check.screen(job, commit, job.session.trunk()))
    if verdict.commit or result.status is Status.COMPLETE:
        return verdict
    summary, _, detail = result.summary.partition("\n")
    return Verdict(objections=(Objection(result.status, f"The coder {summary}", detail), *verdict.objections))


def _judge(submission: check.Submission) -> Verdict:
    for aside in submission.ruling.set_aside:
        submission.job.say(f"set aside, and kept in the task's snapshot: {aside.path}")
    objections = check.check(submission, submission.job.session.trunk())
    return Verdict(objections=tuple(objections)) if objections else land.land(submission)


def _spend_assist(job: Job, objections: Sequence[Objection]) -> None:
    for objection in objections[:4]:
        job.say(f"refused: {objection.summary}")
    if question := next((each for each in objections if each.needs_person), None):
        raise Stuck(
            Reason.BLOCKER,
            f"{job.id} needs a decision: {question.summary}",
            "Make that change on trunk yourself, or say in the row how to do without",
        )
    record = job.remember(feedback=clip("\n\n".join(map(str, objections)), 6000)) if objections else job.record
    if record.attempts > job.session.trunk().config.limits.assists:
        why = f"{job.id} did not land in {counted(record.attempts, 'attempt')}"
        advice = f"See what was tried (looptk log {argument(job.id)}), and make the row or its test clearer"
        raise Stuck(Reason.BUDGET, why, advice, record.feedback)
