"""One task, from claim to release."""

import contextlib

from looptk.errors import HomeNotReady, Refusal
from looptk.pipeline import sequence
from looptk.pipeline.span import Span
from looptk.pipeline.stages.protocol import Land
from looptk.project import claims
from looptk.project.stops import Reason, Stop
from looptk.task import parking
from looptk.task.report import Outcome, TaskReport
from looptk.task.task import Task, Withdrawn
from looptk.trunk.view import Trunk


def claim(task: Task, owner: str) -> bool:
    """Claim the task's row for a lane. Returns False if someone else was first."""
    try:
        claimed = claims.claim(task.project, task.id, owner)
    except Refusal:
        return False
    task.owner = owner
    if claimed.reattached:
        task.say("taken up again", "claim")
    else:
        task.say(f"claimed: {task.project.files.backlog()[task.id].text}", "claim")
    return True


def iterate(task: Task, land: Land, span: Span = Span(), park: bool = True) -> TaskReport:
    """Work a task that the loop holds, and let go of it whatever happens.

    Raises Stuck if it needs a person, after parking it unless `park` is off.
    """
    try:
        with parking.if_stuck(task) if park else contextlib.nullcontext():
            parking.restart_if_unparked(task)
            task.worktree.take_over()
            report = sequence.work(task, land, span)
    except Withdrawn as reason:
        task.say(str(reason))
        return TaskReport(task.id, Outcome.STOPPED, task.assists, note=str(reason))
    finally:
        with contextlib.suppress(HomeNotReady, Withdrawn):
            put_down(task)
        task.say("", stage="")  # it is in no stage now
    if report.left:
        task.say(report.note)
        return report
    if report.outcome is Outcome.PROPOSED:
        task.say(f"proposed as {report.url or str(report.commit)[:8]}")
        return report
    if not _reads_back(task, report):
        note = f"{task.id} landed, and a person then took it off {task.trunk().name}"
        task.say(note)
        return TaskReport(task.id, Outcome.STOPPED, task.assists, note=note)
    if report.outcome is Outcome.LANDED:
        task.say(f"landed as {str(report.commit)[:8]}")
    else:
        task.say("closed as stale: it was done already")
    return report


def put_down(task: Task) -> None:
    """Commit the work to its branch, remove the worktree, and release the loop's claim."""
    holder = claims.held(task.project).get(task.id) if task.is_row else None
    if holder and not holder.is_loops:
        task.worktree.abandon()  # a person has taken it over
        return
    task.worktree.close()
    if holder:
        claims.release(task.project, task.id, holder.owner)


def _reads_back(task: Task, report: TaskReport) -> bool:
    """Return False if a person has undone the landing already. Stop the run if it is half there."""
    assert report.commit
    project = task.project
    wrong = []
    with project.lock.writing():
        trunk = task.trunk()
        if _is_taken_off(task, trunk, report.commit):
            return False
        if task.is_row:
            if task.id in trunk.rows.open or task.id in project.files.backlog().open:
                wrong.append("its status does not read back")
            if task.id in claims.held(project):
                wrong.append("it is still claimed")
    if wrong:
        why = f"{task.id} landed, and yet {' and '.join(wrong)}"
        needs = (
            "Something else is writing here. "
            f"Look at `git reflog {trunk.name}`, then run: looptk run"
        )
        raise Stop(Reason.BLOCKER, why, needs)
    return True


def _is_taken_off(task: Task, trunk: Trunk, commit: str) -> bool:
    """An amended or rebased landing is another commit, and still closes its row."""
    if task.is_row and task.id in trunk.rows and task.id not in trunk.rows.open:
        return False
    if not task.objects.contains(trunk.commit, commit):
        return True
    return task.id in trunk.reverted_since(commit)
