"""Stacks work on top of trunk, and proves the result. Nothing here moves a ref."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from looptk.git.changes import Entry
from looptk.pipeline.stages import approvals, challenge, check, inspection, review
from looptk.pipeline.stages.early_failure import EarlyFailure
from looptk.pipeline.stages.protocol import Verdict
from looptk.pipeline.stages.submission import Submission, ask_a_person, screen
from looptk.project.stops import Reason, Stop, Stuck
from looptk.referee import linked_tests, verify
from looptk.referee.executor import SuiteRequest
from looptk.referee.linked_tests import LinkedTests
from looptk.referee.links import Link
from looptk.referee.results import CaseResult, Doubt, Objection, SuiteRun
from looptk.referee.verify import Bar
from looptk.state.requirements import Requirement
from looptk.task.session import Session
from looptk.task.suite_runs import SuiteRuns
from looptk.task.task import Inspected, Task, Withdrawn
from looptk.text import one_line
from looptk.trunk.view import Trunk


class TrunkTurnedRed(Withdrawn):
    """Trunk was green by the cache, and is red when it is tested again."""


@dataclass(frozen=True)
class Part:
    """One task's share of a candidate."""

    submission: Submission
    row: Requirement
    link: Link | None
    code: dict[str, Entry | None]
    """The files that it sets or deletes, on top of the parts ahead of it."""
    inspected: Inspected

    @property
    def task(self) -> Task:
        return self.submission.task


@dataclass(frozen=True)
class Candidate:
    """A tree that has been through the whole suite and every gate."""

    trunk: Trunk
    """What it is built on."""
    parts: Sequence[Part]
    tree: str
    on_trunk: SuiteRun
    on_candidate: SuiteRun
    broken: Sequence[CaseResult] = ()
    """Tests that it was shown to break. The rest of the suite was then not run."""

    @cached_property
    def objections(self) -> list[Objection]:
        """With none, the candidate is proved and may be published."""
        if self.broken:
            return verify.regressions_when_alone(list(self.broken), self.trunk.config)
        if self.why_unproved:
            return self.why_unproved
        config = self.trunk.config
        objections = verify.regressions(self.harmed, config)
        if any(part.task.is_repair for part in self.parts):
            return objections + self.bar.why_red(self.on_candidate)
        exits = self.bar.exits_caused_by(self._changed, self.on_trunk, self.on_candidate)
        objections += [verify.red_exit(each, config) for each in exits]
        return objections + verify.gates(self.on_candidate, config)

    @cached_property
    def why_unproved(self) -> list[Objection]:
        """Why the run does not show that the linked tests pass."""
        config = self.trunk.config
        unsound = verify.run_faults(self.on_candidate, config)
        unsound = unsound or verify.rewriting(self.on_trunk, self.on_candidate, self.trunk.policy)
        if unsound:
            return unsound
        return [each for tests in self._linked_tests for each in verify.linked(tests, config)]

    @cached_property
    def harmed(self) -> list[CaseResult]:
        approved = {ask.path for part in self.parts for ask in approvals.of_files(part.submission)}
        harmed = self.bar.harm(self.on_trunk, self.on_candidate)
        return [each for each in harmed if not (verify.is_gone(each) and each.file in approved)]

    def doubts_about(self, part: Part) -> tuple[Doubt, ...]:
        """Return the doubts in this part's files, and those that are in no part's."""
        config = self.trunk.config
        doubts = [
            *self.on_candidate.doubts,
            *verify.lost_cases(self.on_trunk, self.on_candidate, config),
        ]
        own = inspection.doubts_in(self.tree, part.inspected, part.task)
        own += [each for each in doubts if each.path in part.code or each.path not in self._changed]
        if part.link:
            own += verify.unseen_skips(self._tests_of(part.link), config)
        return tuple(replace(each, text=one_line(each.text)) for each in own)

    @property
    def _linked_tests(self) -> list[LinkedTests]:
        return [self._tests_of(part.link) for part in self.parts if part.link]

    def _tests_of(self, link: Link) -> LinkedTests:
        return linked_tests.compare(link, self.trunk.config, self.on_candidate, self.on_trunk)

    @cached_property
    def bar(self) -> Bar:
        return self.trunk.bar(
            closing=tuple(each.task.id for each in self.parts if each.task.is_row)
        )

    @cached_property
    def _changed(self) -> set[str]:
        return {path for part in self.parts for path in part.code}


def stack(batch: Sequence[Submission], trunk: Trunk) -> tuple[list[Part], dict[str, Verdict]]:
    """Put each submission on top of those ahead of it, judged again by today's policy.

    Returns the parts, and by task key the verdicts on those that cannot be one. A task that only
    conflicts with one ahead of it is in neither.
    """
    parts: list[Part] = []
    verdicts = {}
    top = trunk.commit
    for earlier in batch:
        task = earlier.task
        task.require_held()
        submission = screen(task, earlier.work, trunk)
        row = task.row(task.view(trunk))
        _require_closable(task, row, trunk)
        must_be_approved = trunk.config.reviews and not submission.is_empty
        inspected = inspection.of(submission, trunk)
        if submission.ruling.objections:
            ask_a_person(submission, submission.asks)
            verdicts[task.key] = Verdict(objections=submission.ruling.objections)
            continue
        if not inspected or (
            must_be_approved and not review.is_approved(submission, "code", trunk)
        ):
            verdicts[task.key] = Verdict(needs_review=True)
            continue
        tree, objections = check.tree_to_land(submission, trunk, onto=top)
        if not objections:
            tree = challenge.added_to(tree, task)
            code = task.objects.edits(top, tree)
            parts.append(Part(submission, row, trunk.link(row), code, inspected))
            top = tree
        elif not parts:
            verdicts[task.key] = Verdict(objections=objections)
    return parts, verdicts


def _require_closable(task: Task, row: Requirement, trunk: Trunk) -> None:
    if not row.is_open and task.record.attempts:
        raise Withdrawn(f"{task.id} was closed by someone else")
    if task.is_row and not trunk.link(row) and not trunk.config.reviews:
        why = f"{task.id} has no linked test, and review is off"
        raise Stuck(Reason.BLOCKER, why, "Link a test, or switch review on")


def prove(session: Session, trunk: Trunk, parts: Sequence[Part], tree: str) -> Candidate:
    """Run the whole suite and the gates on `tree`, which holds these parts, and judge the run."""
    suites = session.suites
    before = suites.baseline(trunk)
    request = SuiteRequest(
        commit=parts[0].submission.commit(tree, trunk.commit),
        config=trunk.config,
        parent=trunk.commit,
        closing=tuple(part.link for part in parts if part.link),
        lane=parts[0].task.lane,
    )
    # A batch that fails is split, which costs as much as a second run and tells more.
    is_alone = len(parts) == 1
    as_seen = partial(Candidate, trunk, parts, tree, before)

    def is_red(seen: SuiteRun) -> bool:
        return is_alone and bool(as_seen(seen).objections)

    run = partial(suites.run, is_red=is_red, like=before)
    if is_alone and before.is_slow:
        early = EarlyFailure(suites, trunk, before, request)
        seen, broken = _run_to_the_first_regression(parts[0], early, run)
        if broken:
            parts[0].task.suspects = [each.file for each in broken]
            return as_seen(seen, broken)
    else:
        _announce(parts)
        seen = run(request)
    candidate = as_seen(seen)
    if candidate.why_unproved:
        return candidate
    if candidate.harmed and is_alone:
        candidate = as_seen(suites.rerun(request, seen, candidate.harmed))
    if candidate.objections or seen.red_exits:
        candidate = replace(candidate, on_trunk=_confirmed(suites, trunk))
    if not candidate.objections:
        _account_for_red_exits(session, candidate)
    return candidate


def _announce(parts: Sequence[Part]) -> None:
    news = "running the whole suite and the gates"
    if len(parts) > 1:
        news += f", for {len(parts)} tasks at once"
    for part in parts:
        part.task.say(news, "land")


def _run_to_the_first_regression(
    part: Part, early: EarlyFailure, run: Callable[[SuiteRequest], SuiteRun]
) -> tuple[SuiteRun, list[CaseResult]]:
    """Return either the tests that the work has broken, or a run of the whole suite."""
    if not _only_the_whole_suite_may_refuse(part.task):
        part.task.say("running the tests nearest to the change", "land")
        broken = early.in_the_area_of(list(part.code), part.task.suspects)
        if broken:
            return SuiteRun(), broken
    _announce([part])
    seen = run(early.stopping_request)
    broken = early.confirmed_in(seen)
    stopped_at = early.newly_failing_in(seen) if seen.faults else []
    if stopped_at and not broken:  # they are flaky, or fail only after other tests
        seen = run(early.request)
        passed = {each.key for each in seen.passed}
        flaky = {each.id: each for each in stopped_at if each.key in passed}
        part.task.session.suites.flaky.update(flaky)
    return seen, broken


def _only_the_whole_suite_may_refuse(task: Task) -> bool:
    """Return whether a refusal may end the task, or refused work is offered again.

    A test that fails among a few may pass in the whole suite, which is the bar.
    """
    record = task.record
    is_offered_by_a_person = task.is_by_hand or not record.attempts  # with `verify` or `retry`
    if is_offered_by_a_person and record.feedback:
        return True
    return record.idle_attempts > 0 or record.attempts >= task.most_attempts


def _account_for_red_exits(session: Session, candidate: Candidate) -> None:
    """Deal with a command that fails with and without the work, which is no fault of the work's."""
    config = candidate.trunk.config
    unexplained = candidate.bar.unexplained_exits(candidate.on_candidate)
    if unexplained:
        first = unexplained[0]
        why = (
            f"`{first.command}` fails although no test does, "
            f"and it fails on {candidate.trunk.name} too"
        )
        needs = "Fix that, and run: looptk run"
        raise Stop(Reason.BLOCKER, why, f"{needs}\n{verify.red_exit(first, config).detail}".strip())
    for each in candidate.on_candidate.red_exits:
        session.note(
            f"`{each.command}` fails for more than its failing tests, and did so before this work. "
            "That is let pass only while some test is expected to fail."
        )


def _confirmed(suites: SuiteRuns, trunk: Trunk) -> SuiteRun:
    """Return fresh results on trunk, before work is blamed for what may be the machine's doing."""
    was_cached = not suites.baselines.from_this_process(trunk.code)
    fresh = suites.fresh_baseline(trunk)
    if was_cached and trunk.bar().why_red(fresh):
        raise TrunkTurnedRed(f"{trunk.name} has turned red since it was last tested")
    return fresh
