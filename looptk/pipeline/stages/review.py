"""A second agent, in a fresh context, reads one diff. The same step serves every artefact."""

from collections.abc import Sequence
from functools import partial

from looptk.agents.attempt import AgentResult
from looptk.agents.protocol import AgentStatus, Brief
from looptk.agents.reply import Finding
from looptk.pipeline.stages.check import Submission
from looptk.project.stops import Reason, Stuck
from looptk.referee import citations
from looptk.referee.results import Objection
from looptk.task import agent_calls as calling
from looptk.task import consulting, prompts
from looptk.task.task import Task
from looptk.text import clip, counted, digest, one_line
from looptk.trunk import messages, phase_documents
from looptk.trunk import move as advance
from looptk.trunk.view import Trunk

RULE = "review"
_AHEAD = ("plan", "spec", "tests")
_LONGEST_DIFF = 60_000


def seal(submission: Submission, stage: str, trunk: Trunk) -> str:
    """An approval is for this diff, against these criteria, and no other."""
    return digest(stage, submission.changes, submission.job.row(trunk).criteria)


def review(submission: Submission, stage: str, claim: str = "") -> list[Objection]:
    """The findings that bounce the work. `claim` stands in for the diff when the work is said to be done already."""
    job, trunk = submission.job, submission.job.session.trunk()
    if job.record.approved == (sealed := seal(submission, stage, trunk)) and not claim:
        return []
    require_round(job, stage)
    number = job.record.rounds.get(stage, 0) + 1
    job.say(
        f"review of the {stage}, round {number} of {trunk.config.limits.review_rounds}", "review"
    )
    findings = _verdict(submission, stage, number, claim)
    # Code that is not written yet has no symbols to find.
    findings = [each for each in findings if not (stage in _AHEAD and each.is_missing_symbol)]
    serious, lesser = (
        [str(each) for each in findings if each.is_serious is wanted] for wanted in (True, False)
    )
    rounds = job.record.rounds | {stage: number}
    if not serious:
        job.remember(rounds=rounds, approved=sealed, remarks=job.record.remarks | {stage: lesser})
        job.say(
            "approved by the reviewer"
            + (f", with {counted(len(lesser), 'lesser finding')}" if lesser else "")
        )
        return []
    job.remember(rounds=rounds, approved="")
    if (
        stage == "code"
        and job.is_row
        and (bug := phase_documents.on_bounce(job.view(trunk), job.row(job.view(trunk)), serious))
    ):
        with job.session.turn():
            advance.record(
                job.project, messages.compose(f"File the review's findings on {job.id}"), bug
            )
    return [Objection(RULE, f"The reviewer found: {text}") for text in serious]


def require_round(job: Task, stage: str) -> None:
    if (
        rounds := job.record.rounds.get(stage, 0)
    ) >= job.session.trunk().config.limits.review_rounds:
        why = f"{job.id} was not approved in {counted(rounds, 'review round')}"
        raise Stuck(
            Reason.BUDGET,
            why,
            "Settle what the reviewer found, in the row or on its branch",
            job.record.feedback,
        )


def _verdict(submission: Submission, stage: str, number: int, claim: str) -> Sequence[Finding]:
    job, trunk, objects = (
        submission.job,
        submission.job.session.trunk(),
        submission.job.session.objects,
    )
    view, problem = job.view(trunk), ""
    diff = objects.patch(submission.start, submission.tree)
    for last_chance in (False, True):
        prompt = prompts.render(
            "reviewer",
            job,
            view,
            "reviewer",
            stage=stage,
            ahead=stage in _AHEAD,
            claim=claim,
            diff=clip(diff, _LONGEST_DIFF),
            changed=[change.path for change in submission.changes]
            if len(diff) > _LONGEST_DIFF
            else [],
            notes=[note.summary for note in submission.ruling.notes],
            problem=problem,
        )
        given = submission.commit(submission.start, submission.base)
        with consulting.scratch_checkout(
            job, submission.commit(submission.tree, given)
        ) as checkout:
            result = calling.call(
                job,
                Brief(job.id, "reviewer", "review", number, prompt, read_only=True),
                checkout,
                "review",
            )
        if result.status is AgentStatus.BLOCKED:
            raise Stuck(
                Reason.BLOCKER,
                f"the reviewer is blocked on {job.id}: {one_line(result.summary, 200)}",
                "Write your answer in its Notes",
                result.summary,
            )
        findings = result.reply.findings or ()
        invented = [
            each
            for each in findings
            if not _exists(each, submission) and not (stage in _AHEAD and each.is_missing_symbol)
        ]
        if last_chance and not any(each.is_serious for each in invented):
            findings, invented = tuple(each for each in findings if each not in invented), []
        if not (problem := _problem(result, invented)):
            return findings
        job.say(f"the reviewer's verdict is not usable: {problem}")
    why = f"the reviewer twice gave no usable verdict on {job.id}: {one_line(problem, 200)}"
    raise Stuck(Reason.BLOCKER, why, "Check the reviewer's model or command")


def _problem(result: AgentResult, invented: list[Finding]) -> str:
    if result.status is not AgentStatus.COMPLETE:
        return f"it {result.summary}"
    if result.reply.findings is None:
        return result.reply.findings_problem or "there was no JSON reply with a list of findings"
    return (
        f"these findings cite places that do not exist: {'; '.join(map(str, invented))}"
        if invented
        else ""
    )


def _exists(finding: Finding, submission: Submission) -> bool:
    objects = submission.job.session.objects
    if not finding.path:
        return True
    # A finding may be about what was removed, so the file as it was counts too.
    return any(
        citations.exists(finding.path, finding.line, partial(objects.read, tree))
        if finding.line
        else objects.entry(tree, finding.path)
        for tree in (submission.tree, submission.start)
    )
