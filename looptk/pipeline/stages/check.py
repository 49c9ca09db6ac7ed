"""The quick half of the referee: the guard, then the linked test and the checks."""

from dataclasses import replace
from functools import partial

from looptk.git.changes import Entry
from looptk.pipeline import statuses
from looptk.pipeline.stages import inspection, wire
from looptk.pipeline.stages.submission import Submission, screen
from looptk.referee import linked_tests, links, preparation, verify
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link, exact_name
from looptk.referee.results import CaseOutcome, CaseResult, Objection, SuiteRun
from looptk.referee.runners.registry import RUNNERS
from looptk.referee.syntax import javascript
from looptk.task.suite_runs import SuiteRuns
from looptk.task.task import Task
from looptk.text import listed
from looptk.trunk.view import Trunk

CONFLICT = "conflict"
CONFLICT_WORDS = "Trunk has moved, and the work conflicts with it in"


def check(submission: Submission) -> list[Objection]:
    """Return why the work does not pass the guard, its linked test and the checks."""
    task = submission.task
    trunk = task.trunk()
    tree, objections = tree_to_land(submission, trunk, onto=trunk.commit)
    if objections:
        return objections
    link = task.link(task.view(trunk))
    if submission.is_empty and not link:
        return [Objection("no-change", "Nothing was changed.")]
    if link and task.row(trunk).is_open and task.view(trunk).is_placeholder(link):
        return [statuses.placeholder(link)]

    task.say(f"running {link}" if link else "reading the change", "check")
    without = {
        each.path: task.objects.entry(trunk.commit, each.path) for each in submission.changes
    }
    request = inspection.request_for(task, trunk, tree, without)
    suites = task.session.suites
    why_not = partial(why_not_passed, suites, trunk, link)
    seen = _on_its_own(suites, trunk, request) or suites.run(request, is_red=why_not)
    objections = why_not(seen) or _objections_to_what_was_read(submission, trunk, seen)
    if objections and submission.is_empty:
        summary = "Nothing was changed, and the linked test does not pass."
        objections.insert(0, Objection("no-change", summary))
    if objections:
        return objections + _ignored_files(task, trunk)
    if not seen.failed_gates:
        inspection.remember(submission, trunk, tree, inspection.doubts_from(task, trunk, seen))
    return verify.gates(seen, trunk.config)


def _on_its_own(suites: SuiteRuns, trunk: Trunk, request: SuiteRequest) -> SuiteRun | None:
    """Spare a slow suite whose runner would run all of it. Returns None unless the tests pass.

    A failure may be the narrower command's own, which leaves out any step of building.
    """
    baseline = suites.seen_so_far(trunk)[0]
    if not baseline.is_slow or not request.only:
        return None
    (link,) = request.only
    cases = links.answer(link, baseline, trunk.config.tests).results
    runners = {trunk.config.tests[each.suite].runner for each in cases}
    if not cases or not runners <= {"go", "cargo", "node"} or not all(each.name for each in cases):
        return None
    seen = suites.run(replace(request, cases=cases))
    return None if why_not_passed(suites, trunk, link, seen) else seen


def _objections_to_what_was_read(
    submission: Submission, trunk: Trunk, seen: SuiteRun
) -> list[Objection]:
    """A test that failed on trunk may only now have got as far as reading its data."""
    suites = submission.task.session.suites
    suites.observed = seen.observed.joined(suites.observed)
    read = {path for path, _ in seen.observed.opened}
    if read.isdisjoint(change.path for change in submission.changes):
        return []
    return screen(submission.task, submission.work, trunk).ruling.objections


def why_not_passed(
    suites: SuiteRuns, trunk: Trunk, link: Link | None, seen: SuiteRun
) -> list[Objection]:
    if seen.faults or not link:
        return verify.run_faults(seen, trunk.config)
    tests = linked_tests.compare(link, trunk.config, seen, None)
    was_left_out = any(each.outcome is not CaseOutcome.PASSED for each in tests.now.results)
    if was_left_out and not seen.failed:  # only trunk can tell whether it always is
        tests = linked_tests.compare(link, trunk.config, seen, suites.baseline(trunk))
    return verify.linked(tests, trunk.config)


def tree_to_land(submission: Submission, trunk: Trunk, onto: str) -> tuple[str, list[Objection]]:
    """Return `onto` with the work merged and wired in, or the objections that prevent that."""
    if submission.ruling.objections:
        return onto, submission.ruling.objections
    tree, conflicts = submission.merged(onto)
    if conflicts:
        advice = "Resolve the conflict, keeping what both sides meant."
        return onto, [Objection(CONFLICT, f"{CONFLICT_WORDS} {listed(conflicts)}. {advice}")]
    tree = without_xfail_markers(submission.task, trunk, tree)
    return wire.wired(submission.task, trunk, onto, tree)


def without_xfail_markers(task: Task, trunk: Trunk, tree: str) -> str:
    """Return the tree without the markers on the row's own tests, which must now pass for real."""
    view = task.view(trunk)
    link = task.link(view)
    if not link:
        return tree
    for part in link.parts or [link]:
        for path in view.test_files(part):
            unmarked = _unmarked_file(task, tree, path, part)
            if unmarked:
                tree = task.objects.edit(tree, {path: unmarked})
    return tree


def _unmarked_file(task: Task, tree: str, path: str, link: Link) -> Entry | None:
    """Return one file without the linked tests' markers; None if it can have none."""
    entry = task.objects.entry(tree, path)
    if not entry or not entry.is_file:
        return None
    source = task.objects.blob(entry.oid)
    if path.endswith(".py") and (b"xfail" in source or b"expectedFailure" in source):
        from looptk.referee import xfail  # late, because libcst is slow to import

        unmarked = xfail.removed(source, partial(_is_linked, "pytest", link, path))
    elif RUNNERS.load("node").reads(path):
        unmarked = javascript.unmarked(path, source, partial(_is_linked, "node", link, path))
    else:
        return None
    return task.objects.write(unmarked, entry.mode)


def _is_linked(runner: str, link: Link, path: str, test: str) -> bool:
    if not link.names:
        return True
    names = [exact_name(name) or name for name in link.names]
    if runner == "pytest":
        names = [name.partition("[")[0] for name in names]
    case = CaseResult(path, test, CaseOutcome.PASSED)
    return any(RUNNERS.load(runner).fit(name, case) for name in names)


def _ignored_files(task: Task, trunk: Trunk) -> list[Objection]:
    """Point out files in the worktree that git ignores, which may be why the test failed."""
    checkout = task.worktree.checkout()
    if not checkout:
        return []
    ignored = checkout.ignored(preparation.caches(trunk.config))
    if not ignored:
        return []
    summary = f"git ignores {listed(ignored)}, so the tests ran without it (rule: ignored)."
    return [Objection("ignored", f"{summary} Code must be in files that git tracks.")]
