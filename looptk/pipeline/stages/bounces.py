"""Remembers the changes that a reviewer has sent back, so that asking again cannot land one."""

from collections.abc import Iterable

from looptk.pipeline.stages.submission import Submission, ask_a_person
from looptk.project import asks
from looptk.project.asks import Ask
from looptk.referee.edited import as_text
from looptk.referee.results import Objection
from looptk.task.task import Task
from looptk.text import digest
from looptk.trunk.view import Trunk

_MOST_FINDINGS_KEPT = 20


def remember(submission: Submission, stage: str, trunk: Trunk, findings: list[str]) -> None:
    task = submission.task
    record = task.record
    mark = _mark(submission, stage, trunk)
    earlier = record.findings.get(stage, [])
    of_stage = list(dict.fromkeys(earlier + findings))[-_MOST_FINDINGS_KEPT:]
    paths = [change.path for change in submission.changes]
    files = _marks_of_files(task, trunk, submission.tree, paths) if stage == "code" else {}
    task.remember(
        findings=record.findings | {stage: of_stage},
        bounced=[*record.bounced, mark],
        bounced_files=[*record.bounced_files, files] if files else record.bounced_files,
    )
    _offer_to_overrule(submission, mark)


def objections(submission: Submission, stage: str, trunk: Trunk) -> list[Objection]:
    """Object to work that was sent back before, whether it is on its branch or on trunk by now."""
    task = submission.task
    record = task.record
    mark = _mark(submission, stage, trunk)
    has_those_files = stage == "code" and any(
        files == _marks_of_files(task, trunk, submission.tree, files)
        and {change.path for change in submission.changes} <= files.keys()
        for files in record.bounced_files
    )
    if mark not in record.bounced and not has_those_files:
        return []
    _offer_to_overrule(submission, mark)
    summary = (
        "The reviewer has sent this very change back before (rule: review). Fix what it found:"
    )
    return [Objection("review", summary, "\n".join(record.findings.get(stage, [])))]


def is_overruled(submission: Submission, stage: str, trunk: Trunk) -> bool:
    """Return whether a person has approved this work, though the reviewer did not."""
    return bool(overruling(submission, stage, trunk))


def overruling(submission: Submission, stage: str, trunk: Trunk) -> list[Ask]:
    record = submission.task.record
    if not record.approvals:
        return []
    return asks.approved_among(record, [_mark(submission, stage, trunk)])


def _offer_to_overrule(submission: Submission, mark: str) -> None:
    ask_a_person(submission, [Ask(mark, asks.REVIEW, "the change that the reviewer sent back")])


def _mark(submission: Submission, stage: str, trunk: Trunk) -> str:
    """The same for a change that has only moved in its file, or gained blank lines."""
    lines = [line.rstrip() for line in submission.patch().splitlines()]
    said = [
        line for line in lines if line not in ("+", "-") and not line.startswith(("@@", "index"))
    ]
    has_no_lines = any(line.startswith("Binary files") for line in lines)
    blobs = submission.changes if has_no_lines else []
    on_trunk = trunk.code if submission.is_empty else ""
    return digest(stage, said, blobs, on_trunk, submission.task.row(trunk).criteria)


def _marks_of_files(task: Task, trunk: Trunk, tree: str, paths: Iterable[str]) -> dict[str, str]:
    criteria = task.row(trunk).criteria
    marks = {}
    for path in paths:
        data = task.objects.read(tree, path)
        lines = [line.rstrip() for line in as_text(data).splitlines() if line.strip()]
        marks[path] = digest(lines or data, criteria)
    return marks
