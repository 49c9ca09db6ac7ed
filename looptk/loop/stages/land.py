"""Builds the commit on top of trunk, proves it, and moves trunk to it."""

from dataclasses import dataclass

from looptk.errors import LooptkError
from looptk.loop import advance, closing, deferring, messages
from looptk.loop.advance import Step, TrunkMoved
from looptk.loop.job import Withdrawn
from looptk.loop.stages.check import Submission, conflict, screen
from looptk.loop.stops import Reason, Stop
from looptk.loop.trunk import Trunk, code_of
from looptk.loop.workplaces import AGENT, Retirement
from looptk.referee import verify
from looptk.referee.bench import Order
from looptk.referee.results import Examination, Objection

REBUILDS = 5


@dataclass(frozen=True)
class Verdict:
    commit: str | None = None
    objections: tuple[Objection, ...] = ()


def land(submission: Submission) -> Verdict:
    job, session = submission.job, submission.job.session
    for _ in range(REBUILDS):
        try:
            return _land_on(session.trunk(), submission)
        except TrunkMoved:
            job.say(f"{job.project.trunk} moved meanwhile: building on it again")
    why = f"{job.project.trunk} moved {REBUILDS} times while {job.id} was being tested"
    raise Stop(Reason.BLOCKER, why, "When trunk is quiet, run: looptk run", noted=False)


def _land_on(trunk: Trunk, earlier: Submission) -> Verdict:
    job, session, project = earlier.job, earlier.job.session, earlier.job.project
    submission = screen(job, earlier.work, trunk)
    if submission.ruling.objections:
        return Verdict(objections=tuple(submission.ruling.objections))
    tree, conflicts = submission.merged(trunk.commit)
    if conflicts:
        return Verdict(objections=(conflict(conflicts),))
    row = job.row(trunk)
    code = {change.path: change.new for change in session.objects.changes(trunk.commit, tree)}
    draft = Step("", closing.edits(project, trunk, [row]), code)
    candidate = advance.tree_after(project, trunk.commit, draft)
    advance.require_clear(project, trunk.commit, candidate, draft.edits)
    before = session.baseline(trunk)

    job.say("running the whole suite and the gates", "land")
    commit = session.objects.draft(candidate, [trunk.commit], f"Candidate for {job.key}\n", AGENT)
    seen, objections = _prove(Order(commit, trunk.config, parent=trunk.commit), trunk, submission, before)
    if objections:
        return Verdict(objections=tuple(objections))

    with project.writing():
        now = session.trunk()
        if now.code != trunk.code or job.row(now).criteria != row.criteria:
            raise TrunkMoved
        if row.is_open and not job.row(now).is_open:
            raise Withdrawn(f"{job.id} was closed by someone else")
        noted, items = deferring.adding(project, map(deferring.of_flaky, session.flaky.values()))
        message = messages.landing(row, trunk.link(row), len(before.passed), len(seen.passed), submission.ruling, items)
        step = Step(
            message, [*closing.edits(project, now, [row]), *noted], code, [Retirement(job.id, job.key, submission.work)]
        )
        session.baselines.store(code_of(project, candidate), seen)
        (landed,) = advance.advance(project, now.commit, [step])
        session.flaky.clear()
    return Verdict(landed or now.commit)


def _prove(
    order: Order, trunk: Trunk, submission: Submission, before: Examination
) -> tuple[Examination, list[Objection]]:
    session, config = submission.job.session, trunk.config
    link = trunk.link(submission.job.row(trunk))
    if not link:
        raise LooptkError(f"{submission.job.id} has no linked test. Fill in its test_module and test_function.")
    seen = session.examine(order)
    if (
        objections := verify.doubts(seen, config)
        or verify.rewriting(before, seen, trunk.policy)
        or verify.linked(link, config, seen, before)
    ):
        return seen, objections
    bar = trunk.bar(closing=(submission.job.id,))
    seen = session.rerun(order, seen, bar.harm(before, seen))
    if bar.harm(before, seen) and not session.baselines.witnessed(trunk.code):
        # The cache may be from before the machine changed, and the coder must not be blamed for that.
        before = session.baseline(trunk, afresh=True)
    return seen, verify.regressions(bar.harm(before, seen), config) + verify.gates(seen)
