"""The loop's next task, or the stop that there is in its place."""

from collections.abc import Collection
from dataclasses import dataclass

from looptk.config import Limits
from looptk.loop.selection import BacklogView
from looptk.pipeline.sequence import Span
from looptk.project.stops import Reason, Stop
from looptk.text import counted, listed


@dataclass(frozen=True)
class Options:
    ids: tuple[str, ...] = ()
    max_tasks: int | None = None
    keep_going: bool = False
    span: Span = Span()
    lanes: int | None = None
    once: bool = False
    unattended: bool = False
    """Nobody asked for this run, so it inherits the tally of one that was cut short."""

    def most(self, limits: Limits) -> int:
        return self.max_tasks or limits.tasks


def choose(
    outlook: BacklogView, options: Options, landed: int, passed_over: Collection[str] = ()
) -> str:
    named = (
        name for name in options.ids if name in outlook.backlog.open and not outlook.obstacle(name)
    )
    name = next(
        (
            each
            for each in (named if options.ids else outlook.runnable())
            if each not in passed_over
        ),
        None,
    )
    if not name and passed_over:
        needs = "Look at the work, then run: looptk run"
        raise Stop(
            Reason.DONE,
            f"every task that could be is through {options.span.last}",
            needs,
            noted=False,
        )
    if not name:
        raise _nothing_to_do(outlook, options.ids)
    limit = options.most(outlook.trunk.config.limits)
    if landed >= limit:
        why = f"{counted(limit, 'task')} landed in this run, which is its limit, and more are ready"
        raise Stop(Reason.RUNAWAY, why, "Look over what landed (git log), then run: looptk run")
    return name


def _nothing_to_do(outlook: BacklogView, named: tuple[str, ...]) -> Stop:
    backlog = outlook.backlog
    waiting = [name for name in named or backlog.open if name in backlog.open]
    if unproved := [
        name
        for name in named or outlook.trunk.rows.open
        if name in outlook.trunk.rows.open and name in backlog and name not in backlog.open
    ]:
        # Anyone can type COMPLETE into the working file, an agent too.
        why = f"{listed(unproved)} is COMPLETE in {backlog.table.name}, and not on {outlook.project.trunk}"
        return Stop(
            Reason.BLOCKER, why, "Commit that change if you made it, or undo it.", noted=False
        )
    if not waiting:
        return Stop(
            Reason.DONE,
            "the tasks named are finished" if named else "no open row is left",
            noted=False,
        )
    if outlook.aim.problem:
        return Stop(
            Reason.BLOCKER, "the active phase cannot be followed", outlook.aim.problem, noted=False
        )
    if not named and outlook.milestone not in backlog.open_milestones:
        following = backlog.open_milestones[0].name or "the rows with no milestone"
        why = f"{outlook.milestone} is finished"
        return Stop(
            Reason.BOUNDARY, why, f"Look it over. To go on with {following}, run: looptk resume"
        )
    current = [name for name in waiting if named or backlog[name].milestone == outlook.milestone]
    needs = [f"{name} {outlook.obstacle(name)}" for name in current[:10]]
    needs += [f"and {len(current) - 10} more; see: looptk status"] if len(current) > 10 else []
    return Stop(
        Reason.BLOCKER, "rows are open and none can be worked", "\n".join(needs), noted=False
    )
