"""Landing: stack the work on trunk, prove it, publish it."""

from collections.abc import Sequence
from dataclasses import replace

from looptk.pipeline.stages import approvals
from looptk.pipeline.stages.candidate import Part, TrunkTurnedRed, prove, stack
from looptk.pipeline.stages.hooks import CommitHooks
from looptk.pipeline.stages.protocol import Verdict
from looptk.pipeline.stages.publish import Publisher, TrunkPublisher
from looptk.pipeline.stages.submission import Submission
from looptk.project.stops import Reason, Stop
from looptk.referee.results import Doubt
from looptk.task.session import Session
from looptk.text import listed
from looptk.trunk import move
from looptk.trunk.move import TrunkMoved
from looptk.trunk.view import Trunk


def alone(submission: Submission) -> Verdict:
    """Land one task's work with no queue, as a step by hand does."""
    try:
        verdicts = together([submission])
    except TrunkTurnedRed:
        # Only the loop repairs trunk first. By hand, work that harms nothing may land on it.
        verdicts = together([submission])
    return verdicts[submission.task.key]


def together(batch: Sequence[Submission]) -> dict[str, Verdict]:
    """Try to land all of these at once, and return the verdicts by task key.

    A task gets no verdict if the others may be why it did not land. The merge queue then tries it
    again in a smaller batch.
    """
    session = batch[0].task.session
    trunk_name = session.project.trunk.name
    for _ in range(move.TRIES):
        try:
            with session.turn.taken():
                if not session.trunk.current().config.proposes:
                    return _land_on_trunk_as_it_is(session, batch, TrunkPublisher(session))
                return _land_on_trunk_as_it_is(session, batch[:1], _proposer_for(batch[0]))
        except TrunkMoved:
            batch[0].task.say(f"{trunk_name} moved meanwhile: building on it again")
    names = listed(submission.task.id for submission in batch)
    why = f"{trunk_name} moved {move.TRIES} times while {names} was being tested"
    raise Stop(Reason.BLOCKER, why, "When trunk is quiet, run: looptk run", noted=False, retry=True)


def _proposer_for(submission: Submission) -> Publisher:
    """A row that needs no code has nothing to propose."""
    from looptk.pipeline.stages.propose import PullRequestPublisher  # late: few runs need it

    if submission.is_empty:
        return TrunkPublisher(submission.task.session)
    return PullRequestPublisher(submission.task)


def _land_on_trunk_as_it_is(
    session: Session, batch: Sequence[Submission], publisher: Publisher
) -> dict[str, Verdict]:
    trunk = session.trunk.current()
    session.suites.baseline(trunk)  # it shows the guard what the tests collect and read
    parts, verdicts = stack(batch, trunk)
    if len(parts) > 1:  # a task that must wait is better taken out before the batch is tested
        for part in parts:
            _require_allowed(part, trunk, part.inspected.doubts)
    if not parts:
        return verdicts
    ground, parts = publisher.placed(trunk, parts)
    hooks = CommitHooks(session, ground)
    if hooks.before_commit:
        parts = _past_the_hooks(hooks, ground, parts, publisher, verdicts)
    if not parts:
        return verdicts
    candidate = prove(session, ground, parts, publisher.tree_to_prove(ground, parts))
    if not candidate.objections:
        for part in parts:
            _require_allowed(part, trunk, candidate.doubts_about(part))
        for part, verdict in zip(parts, publisher.publish(candidate, hooks), strict=True):
            doubts = candidate.doubts_about(part)
            set_aside = tuple(each.path for each in part.submission.ruling.set_aside)
            verdicts[part.task.key] = replace(verdict, doubts=doubts, set_aside=set_aside)
    elif len(parts) == 1:
        verdicts[parts[0].task.key] = Verdict(
            objections=publisher.for_the_coder(candidate.objections)
        )
    return verdicts


def _require_allowed(part: Part, trunk: Trunk, doubts: tuple[Doubt, ...]) -> None:
    # Work that changes nothing was put to the person as code that is on trunk already.
    if not part.submission.is_empty:
        approvals.require_for_doubts(part.submission, trunk, doubts)


def _past_the_hooks(
    hooks: CommitHooks,
    trunk: Trunk,
    parts: Sequence[Part],
    publisher: Publisher,
    verdicts: dict[str, Verdict],
) -> list[Part]:
    """Return the parts as the hooks leave them, up to one that is refused.

    That one gets its verdict only if it is the first: else those ahead of it may be why.
    """
    passed: list[Part] = []
    for part in parts:
        part.task.say("running the repository's hooks", "land")
        parent = publisher.tree_to_prove(trunk, passed)
        outcome = hooks.on_work(parent, part.code, publisher.tree_to_prove(trunk, [*passed, part]))
        if outcome.objections:
            if not passed:
                verdicts[part.task.key] = Verdict(
                    objections=publisher.for_the_coder(outcome.objections)
                )
            break
        passed.append(replace(part, code=outcome.code))
    return passed
