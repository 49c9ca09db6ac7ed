"""Stacks work on top of trunk, and proves the result. Nothing here moves a ref."""

from collections.abc import Sequence
from dataclasses import dataclass

from looptk.git.changes import Entry
from looptk.pipeline.stages import check, review
from looptk.pipeline.stages.protocol import Verdict
from looptk.pipeline.stages.submission import Submission, screen
from looptk.project.stops import Reason, Stuck
from looptk.referee import verify
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.results import Doubt, Objection, SuiteRun
from looptk.state.requirements import Requirement
from looptk.task.suite_runs import SuiteRuns
from looptk.task.task import Task, Withdrawn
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
    objections: Sequence[Objection]
    """With none, the candidate is proved and may be published."""

    def doubts_about(self, part: Part) -> tuple[Doubt, ...]:
        """Return the doubts in this part's files, and those that are in no part's."""
        changed = {path for each in self.parts for path in each.code}
        doubts = self.on_candidate.doubts
        return tuple(each for each in doubts if each.path in part.code or each.path not in changed)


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
        if must_be_approved and not review.is_approved(submission, "code", trunk):
            verdicts[task.key] = Verdict(needs_review=True)
            continue
        tree, objections = check.tree_to_land(submission, trunk, onto=top)
        if not objections:
            code = {change.path: change.new for change in task.objects.changes(top, tree)}
            parts.append(Part(submission, row, trunk.link(row), code))
            top = tree
        elif not parts or submission.ruling.objections:
            verdicts[task.key] = Verdict(objections=objections)
    return parts, verdicts


def _require_closable(task: Task, row: Requirement, trunk: Trunk) -> None:
    if not row.is_open and task.record.attempts:
        raise Withdrawn(f"{task.id} was closed by someone else")
    if task.is_row and not trunk.link(row) and not trunk.config.reviews:
        why = f"{task.id} has no linked test, and review is off"
        raise Stuck(Reason.BLOCKER, why, "Link a test, or switch review on")


def prove(suites: SuiteRuns, trunk: Trunk, parts: Sequence[Part], tree: str) -> Candidate:
    """Run the whole suite and the gates on `tree`, which holds these parts, and judge the run."""
    before = suites.baseline(trunk)
    news = "running the whole suite and the gates"
    if len(parts) > 1:
        news += f", for {len(parts)} tasks at once"
    for part in parts:
        part.task.say(news, "land")
    request = SuiteRequest(
        commit=parts[0].submission.commit(tree, trunk.commit),
        config=trunk.config,
        parent=trunk.commit,
        closing=tuple(part.link for part in parts if part.link),
    )
    seen = suites.run(request)
    objections = _why_unproved(request.closing, trunk, before, seen)
    if objections:
        return Candidate(trunk, parts, tree, before, seen, objections)

    bar = trunk.bar(closing=tuple(part.task.id for part in parts if part.task.is_row))
    harmed = bar.harm(before, seen)
    if harmed and len(parts) == 1:  # a batch is split instead, which costs as much and tells more
        seen = suites.rerun(request, seen, harmed)
        harmed = bar.harm(before, seen)
    if harmed or seen.failed_gates:
        before = _confirmed(suites, trunk)
        harmed = bar.harm(before, seen)
    objections = verify.regressions(harmed, trunk.config)
    if any(part.task.is_repair for part in parts):
        objections += bar.why_red(seen)
    else:
        objections += verify.gates(seen)
    return Candidate(trunk, parts, tree, before, seen, objections)


def _confirmed(suites: SuiteRuns, trunk: Trunk) -> SuiteRun:
    """Return fresh results on trunk, before work is blamed for what may be the machine's doing."""
    was_cached = not suites.baselines.from_this_process(trunk.code)
    fresh = suites.fresh_baseline(trunk)
    if was_cached and trunk.bar().why_red(fresh):
        raise TrunkTurnedRed(f"{trunk.name} has turned red since it was last tested")
    return fresh


def _why_unproved(
    links: Sequence[Link], trunk: Trunk, before: SuiteRun, seen: SuiteRun
) -> list[Objection]:
    """Return why this run does not show that the linked tests pass."""
    unsound = verify.run_faults(seen, trunk.config) or verify.rewriting(before, seen, trunk.policy)
    if unsound:
        return unsound
    return [each for link in links for each in verify.linked(link, trunk.config, seen, before)]
