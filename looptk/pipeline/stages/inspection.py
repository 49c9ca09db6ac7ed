"""Runs a task's linked tests and puts its change before the checks, and keeps their doubts."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import replace

from looptk.git.changes import Entry
from looptk.pipeline.stages.submission import Submission
from looptk.project import claims
from looptk.project.names import AGENT
from looptk.referee.checks.work import Subject
from looptk.referee.edited import as_text
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.results import Doubt, SuiteRun
from looptk.state.requirements import Requirement
from looptk.task.task import Inspected, Task
from looptk.trunk.view import Trunk

Files = Mapping[str, Entry | None]


def request_for(task: Task, trunk: Trunk, tree: str, without: Files) -> SuiteRequest:
    """Return the request to test and check `tree`. Setting the files `without` undoes the work."""
    view = task.view(trunk)
    row = task.row(view)
    link = view.link(row)
    objects = task.objects
    base = objects.draft(objects.edit(tree, without), [trunk.commit], "Without the work\n", AGENT)
    commit = objects.draft(tree, [base], f"Candidate for {task.key}\n", AGENT)
    pythons = [seen.observed.python for seen in task.session.suites.seen_so_far(trunk)]
    subject = Subject(
        id=task.id,
        requirement=view.requirement(row),
        places=trunk.places,
        linked=view.linked_files(link),
        has_a_models_test="tests" in task.record.finished,
        shares_its_link_with=_rows_with_the_same_link(row, view) if link else (),
        summary=task.record.summary,
        python=max(pythons),
    )
    only = (link,) if link else ()
    return SuiteRequest(commit, trunk.config, only, parent=base, lane=task.lane, subject=subject)


def _rows_with_the_same_link(row: Requirement, view: Trunk) -> tuple[str, ...]:
    link = view.link(row)
    assert link
    modules = view.rows.table.column("test_module")
    file_name = link.files[0].rpartition("/")[2]
    alike = [name for name, number in view.rows.rows.items() if file_name in modules[number]]
    return tuple(name for name in alike if name != row.id and view.link(view.rows[name]) == link)


def doubts_from(task: Task, trunk: Trunk, seen: SuiteRun) -> tuple[Doubt, ...]:
    """Return the checks' doubts, with those that the task's own history raises."""
    link = task.link(trunk)
    raised = [*seen.doubts]
    if link:
        raised += _changed_during_the_claim(task, trunk, link)
    if link and task.record.flaky:
        raised.append(Doubt("flaky", f"{link} has both failed and passed on the same code"))
    return tuple(each for each in raised if each.kind not in trunk.config.allow)


def _changed_during_the_claim(task: Task, trunk: Trunk, link: Link) -> Iterator[Doubt]:
    commit = claims.trunk_when_claimed(task.project, task.id)
    if not commit or commit == trunk.commit:
        return
    then = Trunk(task.project, commit)
    earlier_link = then.link(then.rows[task.id]) if task.id in then.rows else None
    if earlier_link and earlier_link != link:
        yield Doubt("test-changed", f"the link was changed during the claim, from {earlier_link}")
        return
    for path, names in trunk.linked_files(link):
        before = then.fingerprints(path, names)
        if before and before != trunk.fingerprints(path, names):
            yield Doubt("test-changed", "the linked test was changed during the claim", path)


def remember(submission: Submission, trunk: Trunk, tree: str, doubts: tuple[Doubt, ...]) -> None:
    """Note that this work has passed the checks, for as long as this process lives."""
    submission.task.inspections = {submission.seal("code", trunk): Inspected(tree, doubts)}


def of(submission: Submission, trunk: Trunk) -> Inspected | None:
    return submission.task.inspections.get(submission.seal("code", trunk))


def doubts_in(tree: str, inspected: Inspected, task: Task) -> list[Doubt]:
    """Return the doubts with the lines that they have in `tree`, after a merge or a formatter."""
    moved = []
    for doubt in inspected.doubts:
        if doubt.path and doubt.line:
            then = as_text(task.objects.read(inspected.tree, doubt.path))
            now = as_text(task.objects.read(tree, doubt.path))
            moved.append(replace(doubt, line=_same_line(doubt.line, then, now)))
        else:
            moved.append(doubt)
    return moved


def _same_line(number: int, old: str, new: str) -> int:
    if old == new:
        return number
    matcher = difflib.SequenceMatcher(None, old.split("\n"), new.split("\n"))
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if old_start < number <= old_end:
            return max(min(new_start + number - old_start, new_end), 1)
    return number
