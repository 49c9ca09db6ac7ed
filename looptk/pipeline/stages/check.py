"""The quick half of the referee: the guard, then the linked test on the work merged into trunk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from looptk.errors import LooptkError
from looptk.git.changes import Change, Entry
from looptk.pipeline.stages import wire
from looptk.project.worktrees import AGENT
from looptk.referee import guard, preparation, runners, verify
from looptk.referee.executor import SuiteRequest
from looptk.referee.guard import Ruling
from looptk.referee.links import Link
from looptk.referee.results import CaseOutcome, CaseResult, Objection
from looptk.task.task import Task
from looptk.text import listed
from looptk.trunk.view import Trunk, test_files, test_sources

CONFLICT = "conflict"
CONFLICT_WORDS = "Trunk has moved, and the work conflicts with it in"
Guard = Callable[[Task, Trunk, list[Change]], Ruling]
"""Judges the changes that one role has made, given the task's view of trunk."""


@dataclass(frozen=True)
class Submission:
    """Work that the guard has seen."""

    job: Task
    work: str
    base: str
    """The commit of trunk that the work started from."""
    start: str
    """That commit's tree with the task's accepted artefacts: what the role was given."""
    tree: str
    """The work with every protected path put back."""
    ruling: Ruling

    @property
    def is_empty(self) -> bool:
        return self.tree == self.start

    @property
    def changes(self) -> list[Change]:
        return self.job.session.objects.changes(self.start, self.tree)

    def merged(self, onto: str) -> tuple[str, list[str]]:
        return self.job.session.objects.merge(self.base, onto, self.tree)

    def commit(self, tree: str, parent: str) -> str:
        return self.job.session.objects.draft(
            tree, [parent], f"Candidate for {self.job.key}\n", AGENT
        )


def coders_guard(job: Task, view: Trunk, changes: list[Change]) -> Ruling:
    row = job.row(view)
    link = view.link(row)
    tests = "\n".join(test_sources(view, link).values()) if link and changes else ""
    return guard.judge(changes, view.policy, job.session.objects.blob, row.paths, tests)


def screen(job: Task, work: str, trunk: Trunk, judge: Guard = coders_guard) -> Submission:
    objects = job.session.objects
    base = objects.merge_base(trunk.commit, work)
    if not base:
        raise LooptkError(
            f"{job.place.branch} shares no history with {job.project.trunk}. Rebase it, or delete it."
        )
    start = job.start(base)
    changes = objects.changes(start, work)
    ruling = judge(job, job.view(trunk), changes)
    tree = objects.edit(
        work, {change.path: change.old for change in changes if change.path in ruling.put_back}
    )
    return Submission(job, work, base, start, tree, ruling)


def conflict(paths: list[str]) -> Objection:
    summary = f"{CONFLICT_WORDS} {listed(paths)}."
    return Objection(CONFLICT, f"{summary} Resolve the conflict, keeping what both sides meant.")


def candidate(submission: Submission, trunk: Trunk, onto: str) -> tuple[str, list[Objection]]:
    """The tree that would land on `onto`, less the state files; or why there is none."""
    if submission.ruling.objections:
        return onto, submission.ruling.objections
    tree, conflicts = submission.merged(onto)
    if conflicts:
        return onto, [conflict(conflicts)]
    return wire.wired(submission.job, trunk, onto, _unmarked(submission.job, trunk, tree))


def _unmarked(job: Task, trunk: Trunk, tree: str) -> str:
    """The tree without the xfail markers on the row's own tests, which must now pass for real."""
    view, objects = job.view(trunk), job.session.objects
    link, edited = view.link(job.row(view)), dict[str, Entry]()
    for part in (link.parts or [link]) if link else ():
        for path in test_files(view, part):
            entry = objects.entry(tree, path)
            source = (
                objects.blob((edited.get(path) or entry).oid)
                if entry and path.endswith(".py")
                else b""
            )
            if entry and (b"xfail" in source or b"expectedFailure" in source):
                from looptk.referee import xfail

                edited[path] = objects.write(
                    xfail.removed(source, partial(_names, part, path)), entry.mode
                )
    return objects.edit(tree, edited) if edited else tree


def _names(link: Link, path: str, test: str) -> bool:
    fits = (
        runners.named("pytest").fit(
            name.partition("[")[0], CaseResult(path, test, CaseOutcome.PASSED)
        )
        for name in link.names
    )
    return not link.names or any(fits)


def check(submission: Submission, trunk: Trunk) -> list[Objection]:
    job, session = submission.job, submission.job.session
    tree, objections = candidate(submission, trunk, trunk.commit)
    link = trunk.link(job.row(job.view(trunk)))
    if objections or not link:
        return objections or [Objection("no-change", "Nothing was changed.")] * submission.is_empty
    job.say(f"running {link}", "check")
    seen = session.examine(
        SuiteRequest(submission.commit(tree, trunk.commit), trunk.config, only=(link,))
    )
    objections = verify.run_faults(seen, trunk.config) or verify.linked(link, trunk.config, seen)
    if objections and submission.is_empty:
        objections.insert(
            0, Objection("no-change", "Nothing was changed, and the linked test does not pass.")
        )
    return objections and objections + _ignored_files(job, trunk)


def _ignored_files(job: Task, trunk: Trunk) -> list[Objection]:
    checkout, caches = job.place.checkout(), preparation.caches(trunk.config)
    if ignored := checkout and checkout.ignored(caches):
        summary = f"git ignores {listed(ignored)}, so the tests ran without it (rule: ignored)."
        return [Objection("ignored", f"{summary} Code must be in files that git tracks.")]
    return []
