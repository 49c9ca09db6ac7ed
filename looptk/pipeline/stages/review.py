"""A second agent, in a fresh context, reads one diff. The same step serves every stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from looptk.agents.attempt import AgentResult
from looptk.agents.protocol import AgentStatus, Brief
from looptk.agents.reply import Finding
from looptk.pipeline.stages import bounces, inspection
from looptk.pipeline.stages.submission import Submission
from looptk.project.stops import Reason, Stuck
from looptk.referee import citations
from looptk.referee.results import CaseResult, Doubt, Objection
from looptk.task import agent_calls, prompts
from looptk.task.task import Task
from looptk.text import clip, counted, one_line
from looptk.trunk import messages, move, phase_documents
from looptk.trunk.view import Trunk

_LONGEST_DIFF = 60_000


@dataclass(frozen=True)
class Question:
    """What the reviewer is asked beyond the usual."""

    claim: str = ""
    """Why the row is said to be done already. The diff, if any, is then of code on trunk."""
    disputed: Sequence[CaseResult] = ()
    """The challenge's tests that fail."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The files that hold those."""
    doubts: Sequence[Doubt] = ()


def review(submission: Submission, stage: str, question: Question = Question()) -> list[Objection]:
    """Have the work reviewed, unless it has been judged already. Returns the serious findings."""
    task = submission.task
    trunk = task.trunk()
    has_something_new = question.disputed or (question.claim and submission.is_empty)
    if is_approved(submission, stage, trunk) and not has_something_new:
        return []
    if bounces.is_overruled(submission, stage, trunk):
        return []
    sent_back = bounces.objections(submission, stage, trunk)
    if sent_back:
        return sent_back
    require_round_left(task, stage)
    number = task.record.rounds.get(stage, 0) + 1
    most = trunk.config.limits.review_rounds
    task.say(f"review of the {stage}, round {number} of {most}", "review")
    seal = submission.seal(stage, trunk)
    findings = _usable_findings(submission, stage, number, question)
    serious = [str(finding) for finding in findings if finding.is_serious]
    lesser = [str(finding) for finding in findings if not finding.is_serious]
    rounds = task.record.rounds | {stage: number}

    if serious:
        bounces.remember(submission, stage, trunk, serious)
        task.remember(rounds=rounds, approved="")
        if stage == "code" and task.is_row:
            _file_bug_report(task, task.view(trunk), serious)
        return [Objection("review", f"The reviewer found: {text}") for text in serious]
    task.remember(rounds=rounds, approved=seal, remarks=task.record.remarks | {stage: lesser})
    if lesser:
        task.say(f"approved by the reviewer, with {counted(len(lesser), 'lesser finding')}")
    else:
        task.say("approved by the reviewer")
    return []


def is_approved(submission: Submission, stage: str, trunk: Trunk) -> bool:
    by_the_reviewer = submission.task.record.approved == submission.seal(stage, trunk)
    return by_the_reviewer or bounces.is_overruled(submission, stage, trunk)


def require_round_left(task: Task, stage: str) -> None:
    """Raise Stuck if the stage has used its review rounds."""
    rounds = task.record.rounds.get(stage, 0)
    if rounds >= task.trunk().config.limits.review_rounds:
        why = f"{task.id} was not approved in {counted(rounds, 'review round')}"
        advice = "Settle what the reviewer found, in the row or on its branch"
        raise Stuck(Reason.BUDGET, why, advice, task.record.feedback)


def _file_bug_report(task: Task, view: Trunk, findings: list[str]) -> None:
    """Commit the findings beside the row's phase document, if it has one."""
    edits = phase_documents.on_bounce(task.project, view, task.row(view), findings)
    if edits:
        message = messages.compose(f"File the review's findings on {task.id}")
        with task.session.turn.taken():
            move.record(task.project, message, edits)


def _usable_findings(
    submission: Submission, stage: str, number: int, question: Question
) -> list[Finding]:
    """Ask the reviewer, and once more if its verdict cannot be used."""
    task = submission.task
    problem = ""
    for is_last_chance in (False, True):
        result = _ask(submission, stage, number, question, problem)
        agent_calls.stuck_if_blocked(task, "reviewer", result)
        findings = list(result.reply.findings or ())
        if _is_ahead_of_the_code(stage):  # code that is not written yet has no symbols to find
            findings = [finding for finding in findings if not finding.is_missing_symbol]
        invented = [finding for finding in findings if not _cites_a_real_place(finding, submission)]
        if is_last_chance and not any(finding.is_serious for finding in invented):
            findings = [finding for finding in findings if finding not in invented]
            invented = []
        problem = _why_unusable(result, invented)
        if not problem:
            return findings
        task.say(f"the reviewer's verdict is not usable: {problem}")
    why = f"the reviewer twice gave no usable verdict on {task.id}: {one_line(problem, 200)}"
    raise Stuck(Reason.BLOCKER, why, "Check the reviewer's model or command")


def _ask(
    submission: Submission, stage: str, number: int, question: Question, problem: str
) -> AgentResult:
    """Call the reviewer once. `problem` is what was wrong with its last verdict."""
    task = submission.task
    diff = submission.patch()
    inspected = inspection.of(submission, task.trunk())
    doubts = inspected.doubts if inspected else question.doubts
    changed = []
    if len(diff) > _LONGEST_DIFF:
        changed = [change.path for change in submission.changes]
    prompt = prompts.render(
        "reviewer",
        task,
        task.view(),
        "reviewer",
        stage=stage,
        ahead=_is_ahead_of_the_code(stage),
        claim=question.claim,
        disputed=question.disputed,
        sources=question.sources,
        earlier=task.record.findings.get(stage, []),
        diff=clip(diff, _LONGEST_DIFF),
        changed=changed,
        notes=[*(note.summary for note in submission.ruling.notes), *map(str, doubts)],
        problem=problem,
    )
    # Two commits, so that `git show` in the reviewer's checkout is exactly the work.
    given = submission.commit(submission.start, submission.base)
    work = submission.commit(submission.tree, given)
    return agent_calls.consult(task, Brief(task.id, "reviewer", "review", number, prompt), work)


def _is_ahead_of_the_code(stage: str) -> bool:
    return stage not in ("code", "discover")


def _why_unusable(result: AgentResult, invented: list[Finding]) -> str:
    """Return what is wrong with a verdict; empty if nothing is."""
    if result.status is not AgentStatus.COMPLETE:
        return f"it {result.summary}"
    if result.reply.findings is None:
        return result.reply.findings_problem or "there was no JSON reply with a list of findings"
    if invented:
        return f"these findings cite places that do not exist: {'; '.join(map(str, invented))}"
    return ""


def _cites_a_real_place(finding: Finding, submission: Submission) -> bool:
    if not finding.path:
        return True
    objects = submission.task.objects
    # A finding may be about what was removed, so the file as it was counts too.
    trees = (submission.tree, submission.start)
    if not finding.line:
        return any(objects.entry(tree, finding.path) for tree in trees)
    readers = [partial(objects.read, tree) for tree in trees]
    return any(citations.exists(finding.path, finding.line, read) for read in readers)
