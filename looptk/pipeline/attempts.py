"""One attempt at a stage: its dispatch, its judgement, and what its failure costs."""

from collections.abc import Sequence

from looptk.agents.attempt import AgentResult
from looptk.agents.protocol import AgentStatus, Brief
from looptk.errors import Cancelled
from looptk.git.checkouts import Checkout
from looptk.pipeline.stages import review
from looptk.pipeline.stages.check import CONFLICT_WORDS, Submission, screen
from looptk.pipeline.stages.escalate import Decision, escalate
from looptk.pipeline.stages.protocol import Stage, Verdict
from looptk.project.stops import Reason, Stop, Stuck
from looptk.project.worktrees import AGENT
from looptk.referee.results import Objection
from looptk.task import agent_calls as calling
from looptk.task.task import SideTask, Task
from looptk.text import argument, clip, counted, one_line


def submitted(job: Task, stage: Stage) -> Submission:
    """The task's work as it stands."""
    trunk = job.session.trunk()
    return screen(job, job.place.work(job.place.checkout()) or trunk.commit, trunk, stage.guard)


def allowed(job: Task) -> int:
    return (
        1
        if isinstance(job, SideTask) and job.is_repair
        else job.session.trunk().config.limits.assists + 1
    )


def assist(job: Task, stage: Stage) -> Decision:
    """After a failure: raises Stuck if the task has no assist left, else has the next attempt decided on."""
    record = job.record
    if record.attempts >= allowed(job):
        why = (
            f"{job.id} did not pass the {stage.name} stage in {counted(record.attempts, 'attempt')}"
        )
        advice = f"See what was tried (looptk log {argument(job.id)}), and make the row or its test clearer"
        if record.feedback.startswith(CONFLICT_WORDS):
            advice = "Other work kept changing the same lines: use fewer lanes, or list that file as `driver_only`"
        raise Stuck(Reason.BUDGET, why, advice, record.feedback)
    if not record.approved and job.session.trunk().config.reviews:
        review.require_round(job, stage.name)
    # An attempt that was cut short by a stop or a crash has no failure to escalate.
    if record.decision or not record.attempts or not record.refused:
        return Decision(record.decision or Decision.RESUME)
    return escalate(job, stage.name, stage.role, submitted(job, stage))


def dispatch(job: Task, stage: Stage) -> tuple[AgentResult, Submission]:
    """Count an attempt and make it."""
    decision = assist(job, stage)
    role = "architect" if decision is Decision.TAKEOVER else stage.role
    is_new = not job.place.tip()
    checkout = job.place.open(job.supervisor)
    if not is_new:
        _bring_up_to_date(job, stage, checkout)
    view, before = job.view(job.session.trunk()), job.record
    checkout.withhold(view.config.holdout)
    speaker = f"{role}:{calling.agent_for(view, role).use}"
    earlier, _, conversation = before.conversation.partition(" ")
    resume = conversation if earlier == speaker and decision is not Decision.REDISPATCH else ""
    brief = Brief(
        job.id, role, stage.name, before.attempts + 1, stage.prompt(job, view, role), resume=resume
    )
    job.remember(
        attempts=brief.attempt,
        assists=before.assists + bool(before.attempts),
        decision="",
        refused=False,
    )
    job.say(f"the {role}'s attempt {brief.attempt} of {allowed(job)}", stage.name)
    kind = (
        "takeover"
        if decision is Decision.TAKEOVER
        else "dispatch"
        if stage.name == "code"
        else "draft"
    )
    try:
        result = calling.call(job, brief, checkout, kind)
    except (Cancelled, Stop):
        job.remember(attempts=before.attempts, assists=before.assists, decision=before.decision)
        raise
    work = job.place.save(checkout)
    # A conversation that ended in failure may be what failed.
    resumable = result.status is not AgentStatus.HARD_FAIL and result.account.conversation
    job.remember(conversation=f"{speaker} {resumable}" if resumable else "")
    if result.status is AgentStatus.BLOCKED:
        question = result.summary or "it gave no reason"
        raise Stuck(
            Reason.BLOCKER,
            f"the {role} is blocked on {job.id}: {one_line(question, 200)}",
            "Write your answer in its Notes",
            question,
        )
    return result, screen(job, work, job.session.trunk(), stage.guard)


def _bring_up_to_date(job: Task, stage: Stage, checkout: Checkout) -> None:
    """Put the work on today's trunk, with the protected files put back and any conflict marked."""
    trunk, objects = job.session.trunk(), job.session.objects
    submission = screen(job, job.place.work(checkout) or trunk.commit, trunk, stage.guard)
    if submission.base != trunk.commit or submission.ruling.put_back:
        tree, _ = submission.merged(trunk.commit)
        unchanged = tree == objects.tree(trunk.commit)
        job.place.reset(
            trunk.commit
            if unchanged
            else objects.draft(tree, [trunk.commit], f"Work on {job.key}\n", AGENT)
        )


def gate(
    stage: Stage, submission: Submission, result: AgentResult | None = None
) -> list[Objection]:
    """The referee's checks. How the agent ended matters only to explain a failure."""
    for aside in submission.ruling.set_aside:
        submission.job.say(f"set aside, and kept in the task's snapshot: {aside.path}")
    objections = stage.gate(submission)
    if objections and result and result.status is not AgentStatus.COMPLETE:
        summary, _, detail = result.summary.partition("\n")
        return [
            Objection(result.status, f"The attempt ended badly: {summary}", detail),
            *objections,
        ]
    return objections


def conclude(stage: Stage, submission: Submission) -> Verdict:
    """Review work that has passed the gate, and accept it."""
    job, verdict = submission.job, Verdict()
    while not (verdict.commit or verdict.objections):
        trunk = job.session.trunk()
        objections = submission.ruling.objections
        if trunk.config.reviews and not submission.is_empty and not objections:
            objections = review.review(submission, stage.name)
        verdict = Verdict(objections=tuple(objections)) if objections else stage.accept(submission)
        if not (verdict.commit or verdict.objections):
            submission = screen(job, submission.work, job.session.trunk(), stage.guard)
    return verdict


def refuse(job: Task, objections: Sequence[Objection], judged_again: bool = False) -> None:
    """Remember a failure for the next prompt."""
    for objection in objections[:4]:
        job.say(f"refused: {objection.summary}")
    tried = [*job.record.tried[-7:], one_line(" ".join(each.summary for each in objections), 300)]
    job.remember(
        feedback=clip("\n\n".join(map(str, objections)), 6000),
        tried=job.record.tried if judged_again else tried,
        refused=job.record.refused or not judged_again,
    )
    # A person who has resumed the task may have answered by saying how to do without.
    if question := next(
        (each for each in objections if each.needs_person and not judged_again), None
    ):
        advice = "Make that change on trunk yourself, or say in the row how to do without"
        raise Stuck(Reason.BLOCKER, f"{job.id} needs a decision: {question.summary}", advice)
