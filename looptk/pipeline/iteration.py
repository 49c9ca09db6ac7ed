"""One task, from claim to release."""

import contextlib
from collections.abc import Iterator

from looptk.errors import HomeNotReady, Refusal
from looptk.pipeline import sequence as pipeline
from looptk.pipeline.sequence import Span
from looptk.pipeline.stages.protocol import Land
from looptk.project import claims as claiming
from looptk.project.stops import Reason, Stop, Stuck
from looptk.task import parking
from looptk.task.report import Outcome, TaskReport
from looptk.task.task import Task, Withdrawn


def claim(job: Task, owner: str) -> bool:
    """False if someone else was first."""
    try:
        reattached = claiming.claim(job.project, job.id, owner).reattached
    except Refusal:
        return False
    job.owner = owner
    job.say(
        "taken up again" if reattached else f"claimed: {job.project.backlog()[job.id].text}",
        "claim",
    )
    return True


def iterate(job: Task, land: Land, span: Span = Span(), park: bool = True) -> TaskReport:
    """Work a task that the loop holds, and let go of it whatever happens."""
    try:
        with parked_if_stuck(job) if park else contextlib.nullcontext():
            parking.restart(job)
            report = pipeline.work(job, land, span)
    except Withdrawn as reason:
        job.say(str(reason))
        return TaskReport(job.id, Outcome.STOPPED, job.assists, note=str(reason))
    finally:
        with contextlib.suppress(HomeNotReady, Withdrawn):
            put_down(job)
        job.say("", "")
    if report.left:
        job.say(report.note)
        return report
    _check_self(job, report)
    job.say(
        f"landed as {str(report.commit)[:8]}"
        if report.outcome is Outcome.LANDED
        else "closed as stale: it was done already"
    )
    return report


@contextlib.contextmanager
def parked_if_stuck(job: Task) -> Iterator[None]:
    try:
        yield
    except Stuck as stuck:
        item = parking.park(job, stuck)
        stuck.needs = f"Read {item.id} in {job.project.places.followups}. {stuck.needs}, then run: looptk resume"
        job.say(f"parked behind {item.id}")
        raise


def put_down(job: Task) -> None:
    """Commit the work to its branch, remove the worktree, and release the loop's claim."""
    project = job.project
    holder = claiming.held(project).get(job.id) if job.is_row else None
    if holder and not holder.is_loops:
        return  # a person has taken it over, worktree and all
    if checkout := job.place.checkout():
        job.place.save(checkout)
        job.place.close()
    if holder:
        claiming.release(project, job.id, holder.owner)


def _check_self(job: Task, report: TaskReport) -> None:
    project = job.project
    with project.writing():
        trunk = job.session.trunk()
        faults = {
            "its commit is not on trunk": not (
                report.commit and job.session.objects.contains(trunk.commit, report.commit)
            ),
            "its status does not read back": job.is_row
            and (job.id in trunk.rows.open or job.id in project.backlog().open),
            "it is still claimed": job.is_row and job.id in claiming.held(project),
        }
    if wrong := [fault for fault, is_so in faults.items() if is_so]:
        why = f"{job.id} landed, and yet {' and '.join(wrong)}"
        raise Stop(
            Reason.BLOCKER,
            why,
            f"Something else is writing here. Look at `git reflog {project.trunk}`, then run: looptk run",
        )
