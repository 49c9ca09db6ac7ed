"""One attempt at a stage: its dispatch, its judgement, and what its failure costs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from looptk.agents import questions
from looptk.agents.attempt import AgentResult
from looptk.agents.protocol import AgentStatus, Brief
from looptk.git.checkouts import Checkout
from looptk.pipeline.stages import challenge, review
from looptk.pipeline.stages.check import CONFLICT_WORDS
from looptk.pipeline.stages.escalate import NextAttempt, escalate
from looptk.pipeline.stages.protocol import Stage, Verdict, feedback_of
from looptk.pipeline.stages.submission import Submission, as_it_stands, ask_a_person, screen
from looptk.project.names import AGENT
from looptk.project.stops import Reason, Stuck
from looptk.referee.protection.litter import LITTER
from looptk.referee.results import Objection
from looptk.task import agent_calls
from looptk.task.agent_calls import Charge
from looptk.task.task import Task
from looptk.text import argument, clip, counted, listed, one_line, printable

_OBJECTIONS_SAID = 4
_REFUSALS_REMEMBERED = 8
_LONGEST_SUMMARY = 2000
_MOST_IDLE_ATTEMPTS = 2
_MOST_GIVEN_BACK = 3
"""So that a run ends even if trunk is rewritten under every attempt."""
_UNDERMINED = "A person took something off trunk while you worked. Do not put it back."


@dataclass(frozen=True)
class Attempt:
    submission: Submission
    result: AgentResult | None = None
    """None for work that was on the branch already, left by a person, a stop or a crash."""


def dispatch(task: Task, stage: Stage) -> Attempt:
    """Count an attempt, and have the agent make it. Raises Stuck if none is left."""
    decision = decide_next(task, stage)
    role = "architect" if decision is NextAttempt.TAKEOVER else stage.role
    checkout, given = _checkout_for(task, stage)
    view = task.view()
    checkout.withhold(view.config.holdout)

    before = task.record
    agent_calls.require_agent(view.config, role)
    conversation = "" if decision is NextAttempt.REDISPATCH else before.conversation
    prompt = stage.prompt(task, view, role)
    brief = Brief(task.id, role, stage.name, before.attempts + 1, prompt, resume=conversation)

    task.say(f"the {role}'s attempt {brief.attempt} of {task.most_attempts}", stage.name)
    kind = _journal_kind(stage, decision)
    result = agent_calls.call(task, brief, checkout, kind, _one_attempt(task))

    work = task.worktree.save(checkout)
    task.remember(
        redo=False,
        # A conversation that ended in failure may be what failed, so it is not resumed.
        conversation="" if result.status is AgentStatus.HARD_FAIL else result.account.conversation,
        question=questions.still_open(before.question, result.question),
        idle_attempts=before.idle_attempts + 1 if task.objects.tree(work) == given else 0,
    )
    if stage.name == "code" and result.status is AgentStatus.COMPLETE:
        task.remember(summary=_summary_of(result) or before.summary)
    submission = screen(task, work, task.trunk(), stage.guard)
    offer_approval(stage, submission)
    agent_calls.stuck_if_blocked(task, role, result)
    return Attempt(submission, result)


def _one_attempt(task: Task) -> Charge:
    before = task.record
    attempts = before.attempts + 1
    assists = before.assists + 1 if before.attempts else before.assists
    return Charge(
        make=lambda: task.remember(
            attempts=attempts, assists=assists, decision="", refused=False, asked=[]
        ),
        refund=lambda: task.remember(
            attempts=before.attempts, assists=before.assists, decision=before.decision
        ),
    )


def offer_approval(stage: Stage, submission: Submission) -> None:
    """Let a person overrule the coder's guard. The other roles have no cause to need that."""
    if stage.name == "code":
        ask_a_person(submission, submission.asks)


def _summary_of(result: AgentResult) -> str:
    """Return what the agent says of its work, without the JSON at the end of its message."""
    words = result.reply.summary or re.split(r'(?:```\w*\s*)?\{\s*"', result.account.text)[0]
    return clip(printable(words).strip(), _LONGEST_SUMMARY)


def decide_next(task: Task, stage: Stage) -> NextAttempt:
    """Return how the next attempt is to be made. Raises Stuck if none is left."""
    record = task.record
    if record.attempts >= task.most_attempts:
        raise _out_of_attempts(task, stage)
    if record.refused and min(record.idle_attempts, record.attempts) >= _MOST_IDLE_ATTEMPTS:
        raise _out_of_attempts(task, stage, "two attempts in a row changed nothing")
    if not record.approved and task.trunk().config.reviews:
        review.require_round_left(task, stage.name)
    if record.decision:
        return NextAttempt(record.decision)
    # A first attempt, or one that was cut short by a stop or a crash, has no failure to escalate.
    if not record.attempts or not record.refused:
        return NextAttempt.RESUME
    return escalate(task, stage)


def _out_of_attempts(task: Task, stage: Stage, cause: str = "") -> Stuck:
    record = task.record
    why = f"{task.id} did not pass the {stage.name} stage in {counted(record.attempts, 'attempt')}"
    if cause:
        why += f": {cause}"
    if record.feedback.startswith(CONFLICT_WORDS):
        advice = (
            "Other work kept changing the same lines: "
            "use fewer lanes, or list that file as `driver_only`"
        )
    else:
        advice = f"See what was tried (looptk show {argument(task.id)})"
    return Stuck(Reason.BUDGET, why, advice, record.feedback)


def _journal_kind(stage: Stage, decision: NextAttempt) -> str:
    if decision is NextAttempt.TAKEOVER:
        return "takeover"
    return "dispatch" if stage.name == "code" else "draft"


def _checkout_for(task: Task, stage: Stage) -> tuple[Checkout, str]:
    """Return the checkout, ready for an attempt, and the tree that it holds.

    One that is made from trunk only now, with no `setup` to write in it, needs no looking at.
    """
    record = task.record
    has_earlier_work = task.refs.tip() or record.artefacts or record.supplied
    checkout = task.worktree.open(task.supervisor)
    trunk = task.trunk()
    if has_earlier_work or trunk.config.setup or task.refs.tip() != trunk.commit:
        return checkout, _bring_up_to_date(task, stage)
    return checkout, task.objects.tree(trunk.commit)


def _bring_up_to_date(task: Task, stage: Stage) -> str:
    """Put the work on today's trunk, with the protected files put back and any conflict marked.

    Returns its tree.
    """
    tip = task.trunk().commit
    submission = as_it_stands(task, stage.guard)
    upheld = challenge.upheld_files(task)
    is_as_it_should_be = not submission.ruling.put_back and not task.record.supplied
    if submission.base == tip and is_as_it_should_be:
        task.refs.set_start(tip)
        return task.objects.tree(submission.work)
    tree, conflicts = submission.merged(tip)
    # A file that a person has taken off trunk stays off, though the work had changed it.
    taken_off = [path for path in conflicts if not task.objects.entry(tip, path)]
    tree = task.objects.edit(tree, dict.fromkeys(taken_off) | upheld)
    commit = tip
    if tree != task.objects.tree(tip):
        commit = task.objects.draft(tree, [tip], f"Work on {task.key}\n", AGENT)
    task.worktree.reset(commit, start=tip)
    return tree


def check(stage: Stage, attempt: Attempt) -> list[Objection]:
    """Run the stage's checks. How the agent ended matters only to explain a failure."""
    submission = attempt.submission
    for aside in submission.ruling.set_aside:
        submission.task.say(f"set aside, and kept in the task's snapshot: {aside.path}")
    objections = stage.check(submission)
    if objections:
        objections = [*objections, *_litter_that_may_be_why(submission)]
    result = attempt.result
    if objections and result and result.status is not AgentStatus.COMPLETE:
        summary, _, detail = result.summary.partition("\n")
        ending = Objection(result.status, f"The attempt ended badly: {summary}", detail)
        return [ending, *objections]
    return objections


def _litter_that_may_be_why(submission: Submission) -> list[Objection]:
    litter = [each.path for each in submission.ruling.set_aside if each.rule == LITTER]
    if not litter:
        return []
    summary = f"{listed(litter)} was set aside, so the checks ran without it (rule: {LITTER})."
    return [Objection(LITTER, f"{summary} If the work needs it, give it another name or place.")]


def review_and_accept(stage: Stage, submission: Submission) -> Verdict:
    """Have work that has passed its check reviewed, and then kept or landed."""
    task = submission.task
    while True:
        objections = submission.ruling.objections or stage.review(submission)
        if objections:
            return Verdict(objections=objections)
        verdict = stage.accept(submission)
        if not verdict.needs_review:
            return verdict
        submission = screen(task, submission.work, task.trunk(), stage.guard)
        objections = stage.check(submission)
        if objections:
            return Verdict(objections=objections)


def refuse(task: Task, objections: Sequence[Objection]) -> None:
    """Record that an attempt has failed. Raises Stuck if an objection is a person's to settle."""
    say_why(task, objections)
    line = one_line(" ".join(objection.summary for objection in objections), 300)
    tried = [*task.record.tried, line][-_REFUSALS_REMEMBERED:]
    task.remember(feedback=feedback_of(objections), tried=tried, refused=True)
    stuck_if_a_person_must_decide(task, objections)


def give_back_if_undermined(submission: Submission, objections: Sequence[Objection]) -> bool:
    """Give an attempt back if a person took something off trunk under it. Returns whether so."""
    task = submission.task
    record = task.record
    if submission.ruling.objections or record.given_back >= _MOST_GIVEN_BACK:
        return False
    if not task.trunk().has_lost_code_since(submission.base):
        return False
    task.say(f"{task.trunk().name} was rewritten meanwhile, so this attempt does not count")
    task.remember(
        attempts=record.attempts - 1,
        assists=record.assists - 1 if record.attempts > 1 else record.assists,
        given_back=record.given_back + 1,
        feedback=f"{_UNDERMINED}\n\n{feedback_of(objections)}",
    )
    return True


def refuse_earlier_work(task: Task, objections: Sequence[Objection]) -> None:
    """Like `refuse`, for work that was on the branch already. It costs no attempt."""
    was_refused_before = bool(task.record.feedback)
    say_why(task, objections)
    task.remember(feedback=feedback_of(objections))
    if not was_refused_before:  # else a person has had the question, and has resumed the task
        stuck_if_a_person_must_decide(task, objections)


def stuck_if_a_person_must_decide(task: Task, objections: Sequence[Objection]) -> None:
    for objection in objections:
        if objection.needs_person:
            without_advice_to_the_coder = re.sub(r"(\(rule: [\w-]+\)).*", r"\1", objection.summary)
            why = f"{task.id} needs a decision: {without_advice_to_the_coder.rstrip('.')}"
            advice = "Fix the test" if objection.rule in ("flaky", "placeholder") else ""
            raise Stuck(Reason.BLOCKER, why, advice)


def say_why(task: Task, objections: Sequence[Objection]) -> None:
    for objection in objections[:_OBJECTIONS_SAID]:
        task.say(f"refused: {objection.summary}")
