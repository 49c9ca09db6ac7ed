"""What is written ahead of the code. It waits on the task's branch, and lands with the code."""

from collections.abc import Callable

from looptk.errors import Refusal
from looptk.git.changes import Change
from looptk.pipeline.stages.protocol import Verdict
from looptk.pipeline.stages.submission import Submission
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task.task import Task


class Outdated(Refusal):
    """The artefacts were dropped during a later stage, so the task starts again at the first."""


def allow_only(changes: list[Change], allowed: Callable[[Change], bool], what: str) -> Ruling:
    """Refuse each change that is not allowed. `what` completes the words "you may only"."""
    strays = [change for change in changes if not allowed(change)]
    objections = []
    for change in strays:
        summary = f"{change.path} was {change.verb}, and you may only {what} (rule: scope)."
        objections.append(Objection("scope", summary, path=change.path))
    return Ruling(objections, put_back={change.path for change in strays})


def allow_only_document(changes: list[Change], path: str) -> Ruling:
    return allow_only(changes, lambda change: change.path == path, f"write {path}")


def check_document(submission: Submission, path: str) -> list[Objection]:
    """Return the guard's objections, or one if the document is missing or blank."""
    if submission.ruling.objections:
        return submission.ruling.objections
    written = submission.task.objects.read(submission.tree, path) or b""
    if not written.strip():
        return [Objection("no-change", f"{path} was not written.")]
    return []


def keep(submission: Submission, stage: str, cells: dict[str, str]) -> Verdict:
    """Make the work part of the bar, which later roles cannot change.

    `cells` link the row to it, and are written when the task lands.
    """
    task = submission.task
    record = task.record
    commit = submission.commit(submission.tree, submission.base)
    task.refs.keep(commit)
    task.worktree.reset(commit, start=submission.base)
    task.remember(
        artefacts=commit,
        artefacts_base=submission.base,
        cells=record.cells | cells,
        finished=[*record.finished, stage],
        criteria=task.row(task.trunk()).criteria,
        attempts=0,
        feedback="",
        conversation="",
        decision="",
        advice="",
        asked=[],
    )
    task.say(f"the {stage} stage is finished, on {task.refs.branch}")
    return Verdict(commit)


def drop_if_outdated(task: Task) -> bool:
    """Drop the artefacts if a person has changed the row, or trunk conflicts with them.

    Returns whether they were dropped.
    """
    record = task.record
    if not record.artefacts:
        return False
    trunk = task.trunk()
    _, conflicts = task.with_artefacts(trunk.commit)
    if task.row(trunk).criteria == record.criteria and not conflicts:
        return False
    task.say("the row or trunk has changed, so its plan, spec and tests are written afresh")
    task.worktree.reset(trunk.commit, start=trunk.commit)
    task.remember(
        artefacts="",
        artefacts_base="",
        cells={},
        finished=[],
        supplied=[],
        has_code=False,
        conversation="",
        feedback="",
        attempts=0,
        refused=False,
    )
    return True
