"""The quick half of the referee: the guard, then the linked test on the work merged into trunk."""

from functools import partial

from looptk.git.changes import Entry
from looptk.pipeline.stages import wire
from looptk.pipeline.stages.submission import Submission
from looptk.referee import preparation, verify
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.results import CaseOutcome, CaseResult, Objection
from looptk.referee.runners.registry import RUNNERS
from looptk.task.task import Task
from looptk.text import listed
from looptk.trunk.view import Trunk

CONFLICT = "conflict"
CONFLICT_WORDS = "Trunk has moved, and the work conflicts with it in"


def check(submission: Submission) -> list[Objection]:
    """Return why the work does not pass the guard and its linked test; nothing if it does."""
    task = submission.task
    trunk = task.trunk()
    tree, objections = tree_to_land(submission, trunk, onto=trunk.commit)
    if objections:
        return objections
    link = task.link(task.view(trunk))
    if not link:
        if submission.is_empty:
            return [Objection("no-change", "Nothing was changed.")]
        return []

    task.say(f"running {link}", "check")
    request = SuiteRequest(submission.commit(tree, trunk.commit), trunk.config, only=(link,))
    seen = task.session.suites.run(request)
    objections = verify.run_faults(seen, trunk.config) or verify.linked(link, trunk.config, seen)
    if not objections:
        return []
    if submission.is_empty:
        summary = "Nothing was changed, and the linked test does not pass."
        objections.insert(0, Objection("no-change", summary))
    return objections + _ignored_files(task, trunk)


def tree_to_land(submission: Submission, trunk: Trunk, onto: str) -> tuple[str, list[Objection]]:
    """Return `onto` with the work merged and wired in, or the objections that prevent that."""
    if submission.ruling.objections:
        return onto, submission.ruling.objections
    tree, conflicts = submission.merged(onto)
    if conflicts:
        advice = "Resolve the conflict, keeping what both sides meant."
        return onto, [Objection(CONFLICT, f"{CONFLICT_WORDS} {listed(conflicts)}. {advice}")]
    tree = _without_xfail_markers(submission.task, trunk, tree)
    return wire.wired(submission.task, trunk, onto, tree)


def _without_xfail_markers(task: Task, trunk: Trunk, tree: str) -> str:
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
    if not entry or not path.endswith(".py"):
        return None
    source = task.objects.blob(entry.oid)
    if b"xfail" not in source and b"expectedFailure" not in source:
        return None
    from looptk.referee import xfail  # late, because libcst is slow to import

    return task.objects.write(xfail.removed(source, partial(_is_linked, link, path)), entry.mode)


def _is_linked(link: Link, path: str, test: str) -> bool:
    if not link.names:
        return True
    case = CaseResult(path, test, CaseOutcome.PASSED)
    functions = (name.partition("[")[0] for name in link.names)
    return any(RUNNERS.load("pytest").fit(function, case) for function in functions)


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
