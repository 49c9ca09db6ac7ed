"""Stages that come ahead of the code, for a task whose branch holds code already.

They are worked on a branch apart, so that their agents do not see the code and it is not disturbed.
"""

import contextlib
from collections.abc import Iterator, Sequence

from looptk.pipeline.stages.protocol import feedback_of
from looptk.project import asks
from looptk.project.names import SIDE_TASK
from looptk.project.stops import Reason, Stuck
from looptk.referee.checks import weak_tests
from looptk.referee.protection.policy import TESTS
from looptk.referee.results import Objection
from looptk.task.task import Task

_SHARED = ("artefacts", "artefacts_base", "cells", "finished", "criteria")


@contextlib.contextmanager
def stand_in_for(task: Task) -> Iterator[Task]:
    """Lend a task for the same row, with no code. What it has finished is then the task's own."""
    apart = Task(task.session, task.id, key=f"{SIDE_TASK}ahead-{task.key}")
    apart.supervisor = task.supervisor
    apart.lane = task.lane
    if not apart.refs.tip():  # else a kill or a question has left it, and it goes on
        shared = {name: getattr(task.record, name) for name in _SHARED}
        apart.remember(
            **shared, feedback=task.record.feedback if task.record.rejected_tests else ""
        )
    apart.remember(approvals=task.record.approvals, note=task.record.note, redo=task.record.redo)
    try:
        yield apart
    finally:
        _take_over(task, apart)
        apart.worktree.close()
        record = apart.record
        task.remember(asked=record.asked, asked_about=record.asked_about, redo=record.redo)
        if not asks.pending(record):  # else its work waits there for a person
            apart.refs.delete(with_record=True)


def _take_over(task: Task, apart: Task) -> None:
    record = apart.record
    if record.finished == task.record.finished:
        return
    work = task.worktree.work()
    tree = task.objects.tree(record.artefacts)
    if work:
        task.refs.keep_beside([tree], work)
    written = [change.path for change in task.objects.changes(record.artefacts_base, tree)]
    task.remember(
        **{name: getattr(record, name) for name in _SHARED} | {"artefacts": tree},
        supplied=list(dict.fromkeys([*task.record.supplied, *written])),
        remarks=task.record.remarks | record.remarks,
        feedback="",
    )


def reject_weak_tests(task: Task, objections: Sequence[Objection]) -> bool:
    """Send the tester's tests back if they cannot fail, and return whether they were.

    The code stays, and costs no attempt. Raises Stuck once the tester has had its tries.
    """
    weak = [each for each in objections if each.rule == weak_tests.RULE]
    record = task.record
    if not weak or "tests" not in record.finished:
        return False
    task.say(f"refused: {weak[0].summary}")
    objects = task.objects
    policy = task.view().policy
    written = objects.changes(record.artefacts_base, record.artefacts)
    tests = {each.path: each.old for each in written if policy.rule_for(each.path) is TESTS}
    rest = objects.edit(record.artefacts, tests)
    work = task.worktree.work()
    if work:
        task.refs.keep_beside([rest], work)
    task.remember(
        artefacts=rest,
        cells={name: cell for name, cell in record.cells.items() if not name.startswith("test_")},
        finished=[stage for stage in record.finished if stage != "tests"],
        supplied=list(dict.fromkeys([*record.supplied, *tests])),
        has_code=True,
        rejected_tests=record.rejected_tests + 1,
        attempts=0,
        feedback=feedback_of(weak),
    )
    if task.record.rejected_tests > task.trunk().config.limits.assists:
        why = f"the tester wrote no test for {task.id} that is able to fail"
        raise Stuck(Reason.BUDGET, why, "Link a test of your own", feedback_of(weak))
    return True
