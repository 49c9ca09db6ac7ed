"""Builds commits on top of trunk, proves the last, and moves trunk to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from looptk.git.changes import Entry
from looptk.pipeline.stages import check, review
from looptk.pipeline.stages.check import Submission
from looptk.pipeline.stages.protocol import Verdict
from looptk.project import followups as deferring
from looptk.project.stops import Reason, Stop, Stuck
from looptk.project.worktrees import Retirement
from looptk.referee import verify
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.results import Objection, SuiteRun
from looptk.state.edits import Edit
from looptk.state.followups import Followup
from looptk.state.requirements import Requirement
from looptk.task.session import Session
from looptk.task.task import SideTask, Withdrawn
from looptk.text import listed
from looptk.trunk import closing, messages, phase_documents
from looptk.trunk import move as advance
from looptk.trunk.move import Step, TrunkMoved
from looptk.trunk.view import Trunk, code_of

REBUILDS = 5


@dataclass(frozen=True)
class _Part:
    """One task's share of a candidate."""

    submission: Submission
    row: Requirement
    link: Link | None
    code: dict[str, Entry | None]


def land(submission: Submission) -> Verdict:
    """A verdict with neither a commit nor an objection says that the row has changed, and needs a new review."""
    return together([submission])[submission.job.key]


def together(batch: Sequence[Submission]) -> dict[str, Verdict]:
    """One try at landing all of these. A task is left out of the answer if the others may be why it did not land."""
    session = batch[0].job.session
    for _ in range(REBUILDS):
        try:
            with session.turn():
                return _land_on(session, session.trunk(), batch)
        except TrunkMoved:
            batch[0].job.say(f"{session.project.trunk} moved meanwhile: building on it again")
    why = f"{session.project.trunk} moved {REBUILDS} times while {listed(each.job.id for each in batch)} was being tested"
    raise Stop(Reason.BLOCKER, why, "When trunk is quiet, run: looptk run", noted=False, retry=True)


def _land_on(session: Session, trunk: Trunk, batch: Sequence[Submission]) -> dict[str, Verdict]:
    project = session.project
    parts, verdicts = _stacked(session, trunk, batch)
    if not parts:
        return verdicts
    drafts = [Step("", _edits(trunk, parts[: n + 1]), part.code) for n, part in enumerate(parts)]
    tree = trunk.commit
    for draft in drafts:
        tree = advance.tree_after(project, tree, draft)
    advance.require_clear(project, trunk.commit, tree, drafts)
    before = session.baseline(trunk)

    for part in parts:
        part.submission.job.say(
            "running the whole suite and the gates"
            + (f", for {len(parts)} tasks at once" * (len(parts) > 1)),
            "land",
        )
    order = SuiteRequest(
        parts[0].submission.commit(tree, trunk.commit), trunk.config, parent=trunk.commit
    )
    seen, objections = _prove(session, order, trunk, parts, before)
    if objections:
        return verdicts | (
            {parts[0].submission.job.key: Verdict(objections=tuple(objections))}
            if len(parts) == 1
            else {}
        )

    with project.writing():
        now = session.trunk()
        if now.code != trunk.code or any(
            part.submission.job.row(now) != part.submission.job.row(trunk) for part in parts
        ):
            raise TrunkMoved
        for part in parts:
            part.submission.job.require_held()
        session.baselines.store(code_of(project, tree), seen)
        commits = advance.advance(project, now.commit, _steps(session, now, parts, before, seen))
        session.flaky.clear()
    return verdicts | {
        part.submission.job.key: Verdict(commit or now.commit)
        for part, commit in zip(parts, commits, strict=True)
    }


def _stacked(
    session: Session, trunk: Trunk, batch: Sequence[Submission]
) -> tuple[list[_Part], dict[str, Verdict]]:
    """Each submission on top of those ahead of it, judged again by today's policy."""
    parts, verdicts, top = list[_Part](), dict[str, Verdict](), trunk.commit
    for earlier in batch:
        job = earlier.job
        job.require_held()
        submission, row = check.screen(job, earlier.work, trunk), job.row(job.view(trunk))
        link = trunk.link(row)
        if not row.is_open and job.record.attempts:
            raise Withdrawn(f"{job.id} was closed by someone else")
        if job.is_row and not link and not trunk.config.reviews:
            raise Stuck(
                Reason.BLOCKER,
                f"{job.id} has no linked test, and review is off",
                "Link a test, or switch review on",
            )
        if (
            trunk.config.reviews
            and not submission.is_empty
            and job.record.approved != review.seal(submission, "code", trunk)
        ):
            verdicts[job.key] = Verdict()
            continue
        tree, objections = check.candidate(submission, trunk, top)
        if not objections:
            parts.append(
                _Part(
                    submission,
                    row,
                    link,
                    {c.path: c.new for c in session.objects.changes(top, tree)},
                )
            )
            top = tree
        elif not parts or submission.ruling.objections:
            verdicts[job.key] = Verdict(objections=tuple(objections))
    return parts, verdicts


def _prove(
    session: Session, order: SuiteRequest, trunk: Trunk, parts: list[_Part], before: SuiteRun
) -> tuple[SuiteRun, list[Objection]]:
    config, seen = trunk.config, session.examine(order)
    unproved = [
        each
        for part in parts
        if part.link
        for each in verify.linked(part.link, config, seen, before)
    ]
    if (
        objections := verify.run_faults(seen, config)
        or verify.rewriting(before, seen, trunk.policy)
        or unproved
    ):
        return seen, objections
    jobs = [part.submission.job for part in parts]
    bar = trunk.bar(closing=tuple(job.id for job in jobs if job.is_row))
    harmed = bar.harm(before, seen)
    if harmed and len(parts) == 1:  # a batch is split instead, which costs as much and tells more
        seen = session.rerun(order, seen, harmed)
        harmed = bar.harm(before, seen)
    if harmed and not session.baselines.witnessed(trunk.code):
        # The cache may be from before the machine changed, and the coder must not be blamed for that.
        harmed = bar.harm(session.baseline(trunk, afresh=True), seen)
    repairs = any(isinstance(job, SideTask) and job.is_repair for job in jobs)
    return seen, verify.regressions(harmed, config) + (
        bar.why_red(seen) if repairs else verify.gates(seen)
    )


def _edits(trunk: Trunk, parts: Sequence[_Part]) -> list[Edit]:
    """What goes with the last of these parts."""
    job, row, link = parts[-1].submission.job, parts[-1].row, parts[-1].link
    if not job.is_row:
        return []
    if trunk.config.deploys:
        return [*job.linking(), closing.reopening(job.project, [row])]
    how = (
        f"Landed by looptk, verified by {link}."
        if link
        else "Landed by looptk after review. No test proves it."
    )
    documents = phase_documents.on_landing(job.view(trunk), row, how)
    ahead = {part.row.id for part in parts[:-1]}
    return [
        *job.linking(),
        *closing.edits(job.project, trunk, [row], ahead, reviewed=not link),
        *documents,
    ]


def _steps(
    session: Session, trunk: Trunk, parts: list[_Part], before: SuiteRun, seen: SuiteRun
) -> list[Step]:
    steps, flaky, added = (
        [],
        [deferring.of_flaky(result) for result in session.flaky.values()],
        list[Followup](),
    )
    for n, part in enumerate(parts):
        job = part.submission.job
        found = deferring.of_discoveries(job.id, job.record.discoveries)
        noted, items = deferring.adding(job.project, found + (flaky if n == 0 else []), added)
        added += items
        counts = (len(before.passed), len(seen.passed))
        message = messages.landing(
            part.row,
            job.is_row,
            part.link,
            counts,
            job.record,
            part.submission.ruling,
            items,
            len(parts),
        )
        retirement = Retirement(
            job.id, job.key, part.submission.work, job.is_row and trunk.config.deploys
        )
        steps.append(
            Step(message, [*_edits(trunk, parts[: n + 1]), *noted], part.code, [retirement])
        )
    return steps
