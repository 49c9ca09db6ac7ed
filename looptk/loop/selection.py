"""What the loop does next. The engine, the daemon and the dry run all ask `decide`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from looptk.loop.backlog_view import BacklogView
from looptk.pipeline.span import Span
from looptk.project.names import BASELINE
from looptk.project.stops import Reason, Stop
from looptk.referee.results import Objection, summary_of
from looptk.state.followups import Followup
from looptk.text import counted, listed
from looptk.trunk.view import Trunk

_URGENT = ("P0", "P1")
_MOST_EXPLAINED = 10


@dataclass(frozen=True)
class Options:
    """What was asked of a run."""

    ids: tuple[str, ...] = ()
    max_tasks: int | None = None
    keep_going: bool = False
    span: Span = Span()
    lanes: int | None = None
    once: bool = False
    unattended: bool = False
    """Nobody asked for this run, so it inherits the tally of one that was cut short."""


@dataclass(frozen=True)
class Progress:
    """What a run has done so far."""

    ended: int = 0
    """Tasks that have ended, in any way."""
    landed: int = 0
    """Those that count against `limits.tasks`."""
    fruitless: int = 0
    """Tasks in a row that landed and resolved nothing."""
    busy: frozenset[str] = frozenset()
    """The tasks under way."""
    through_span: frozenset[str] = frozenset()
    """The tasks that have got as far as `--until` asked."""
    milestone: str | None = None
    """The milestone that was open at the last decision."""


@dataclass(frozen=True)
class StartTask:
    name: str


@dataclass(frozen=True)
class SolveFollowup:
    item: Followup


@dataclass(frozen=True)
class RepairTrunk:
    objections: list[Objection]


@dataclass(frozen=True)
class FinishMilestone:
    name: str
    then: Stop | None
    """None if the run goes on with the next milestone."""


@dataclass(frozen=True)
class Wait:
    """A lane that is under way may yet change the answer."""


Work = StartTask | SolveFollowup
Decision = Work | RepairTrunk | FinishMilestone | Wait | Stop


def decide(view: BacklogView, options: Options, progress: Progress) -> Decision:
    """Return what to do next. This changes nothing."""
    stop = _stop_for_followups(view) or _stop_if_stalled(view, progress)
    if stop:
        return stop
    if BASELINE in progress.busy:  # nothing starts on a trunk that is being repaired
        return Wait()

    choice = _next_followup(view, options, progress) or _next_task(view, options, progress)
    if isinstance(choice, Stop):
        if progress.busy:
            return Wait()
        return _end_of_milestone(view, options, progress, choice) or choice
    return _stop_after_one(options, progress) or _if_trunk_is_red(view, progress) or choice


def red_trunk_stop(trunk: Trunk, objections: Sequence[Objection], parked_behind: Followup) -> Stop:
    """Return the stop for a red trunk that has had its one attempt at a repair."""
    needs = (
        f"Read {parked_behind.id} in {trunk.places.followups}. "
        "Fix trunk, or list the tests as `tests.known_failing`. Then run: looptk run"
    )
    return Stop(Reason.BASELINE, f"{trunk.name} is red: {summary_of(objections)}", needs)


def current_milestone(view: BacklogView, progress: Progress) -> str | None:
    """Return the name of the open milestone, or of the last one if no row is open."""
    if view.milestone:
        return view.milestone.name or None
    return progress.milestone


def followups_left_to_a_person(
    view: BacklogView, options: Options, progress: Progress
) -> list[Followup]:
    """Return the followups that are due, and that this run will not solve."""
    if _may_solve(view, options, progress):
        return []
    return [item for item in view.due_followups if not item.parks]


def _stop_for_followups(view: BacklogView) -> Stop | None:
    """Return a stop if the followups need a person more than the backlog needs an agent."""
    items = view.open_followups
    file = view.trunk.places.followups
    for item in items:
        if item.severity in _URGENT:
            why = f"{item.id} is open at {item.severity}: {item.title}"
            needs = f"Settle it ({file}:{item.line}), then run: looptk followup resolve {item.id}"
            return Stop(Reason.BLOCKER, why, needs)
    most = view.trunk.config.limits.open_followups
    if len(items) > most:
        names = listed(item.id for item in items)
        why = f"{len(items)} followups are open ({names}), and the limit is {most}"
        needs = f"Resolve or promote some in {file}; see: looptk followup list"
        return Stop(Reason.DRIFT, why, needs)
    return None


def _stop_if_stalled(view: BacklogView, progress: Progress) -> Stop | None:
    if progress.fruitless < view.trunk.config.limits.idle_iterations:
        return None
    why = f"{counted(progress.fruitless, 'iteration')} in a row landed and resolved nothing"
    needs = "See what they have in common (looptk followup list), then run: looptk resume"
    return Stop(Reason.STALLED, why, needs)


def _stop_after_one(options: Options, progress: Progress) -> Stop | None:
    if options.once and progress.ended:
        return Stop(Reason.DONE, "one iteration is through, and there is more to do", noted=False)
    return None


def _if_trunk_is_red(view: BacklogView, progress: Progress) -> RepairTrunk | Wait | Stop | None:
    objections = view.why_trunk_is_red()
    if not objections:
        return None
    if progress.busy:
        return Wait()
    if view.trunk.config.proposes:  # a repair here would not reach the target
        why = f"{view.trunk.name} is red: {summary_of(objections)}"
        needs = "Fix that here or on the target, or list the tests as `tests.known_failing`."
        return Stop(Reason.BASELINE, why, f"{needs} Then run: looptk run", noted=False)
    if BASELINE in view.parked:
        return red_trunk_stop(view.trunk, objections, view.parked[BASELINE])
    return RepairTrunk(objections)


def _task_limit(view: BacklogView, options: Options) -> int:
    return options.max_tasks or view.trunk.config.limits.tasks


def _has_room(view: BacklogView, options: Options, progress: Progress) -> bool:
    """The limit holds across lanes, so a task that is under way is taken to land."""
    return progress.landed + len(progress.busy) < _task_limit(view, options)


def _may_solve(view: BacklogView, options: Options, progress: Progress) -> bool:
    is_on = view.trunk.config.followups == "solve" and not options.ids
    return is_on and _has_room(view, options, progress)


def _next_followup(view: BacklogView, options: Options, progress: Progress) -> SolveFollowup | None:
    if not _may_solve(view, options, progress):
        return None
    for item in view.due_followups:
        if not item.parks and item.id not in view.parked and item.id not in progress.busy:
            return SolveFollowup(item)
    return None


def _next_task(view: BacklogView, options: Options, progress: Progress) -> StartTask | Stop:
    name = next(_candidates(view, options, progress), None)
    if name is None and progress.through_span:
        why = f"every ready task has finished the {options.span.last} stage"
        return Stop(Reason.DONE, why, "Look at the work, then run: looptk run", noted=False)
    if name is None:
        return _why_nothing_can_start(view, options.ids)
    if not _has_room(view, options, progress):
        limit = counted(_task_limit(view, options), "task")
        why = f"{limit} landed in this run, which is its limit, and more are ready"
        return Stop(Reason.RUNAWAY, why, "Look over what landed (git log), then run: looptk run")
    return _stop_for_pull_requests(view, name, progress) or StartTask(name)


def _stop_for_pull_requests(view: BacklogView, name: str, progress: Progress) -> Stop | None:
    """Return a stop if this row would open one too many. A task under way is taken to open one."""
    config = view.trunk.config
    are_open = view.trunk_rows.in_pull_requests
    most = config.limits.open_pull_requests
    if not config.proposes or name in are_open or len({*are_open, *progress.busy}) < most:
        return None
    why = f"the limit of {counted(most, 'open pull request')} is reached, and more tasks are ready"
    needs = ["Merge or close one, or raise `limits.open_pull_requests`. Then run: looptk run"]
    needs += [f"{each}: {where}" for each, where in are_open.items()]
    return Stop(Reason.BLOCKER, why, "\n".join(needs), noted=False)


def _candidates(view: BacklogView, options: Options, progress: Progress) -> Iterator[str]:
    names = filter(view.can_take, options.ids) if options.ids else view.runnable()
    for name in names:
        if name not in progress.busy and name not in progress.through_span:
            yield name


def _why_nothing_can_start(view: BacklogView, named: tuple[str, ...]) -> Stop:
    backlog = view.backlog
    unproved = _closed_only_in_home(view, named)
    if unproved:
        why = (
            f"{listed(unproved)} is COMPLETE in {backlog.table.name}, and not on {view.trunk.name}"
        )
        needs = "Commit that change if you made it, or undo it. Then run: looptk run"
        return Stop(Reason.BLOCKER, why, needs, noted=False)

    waiting = [name for name in named or backlog.to_do if name in backlog.open]
    if not waiting:
        why = "the tasks named are finished" if named else "no open row is left"
        if backlog.set_aside and not named:
            why += f", but for what is set aside: {listed(backlog.set_aside)}"
        return Stop(Reason.DONE, why, noted=False)
    if view.aim.problem:
        why = "the active phase cannot be followed"
        return Stop(Reason.BLOCKER, why, f"{view.aim.problem} Then run: looptk run", noted=False)
    if named:
        return _all_held_back(view, waiting)
    if view.is_at_a_boundary:
        following = backlog.open_milestones[0].name or "the rows with no milestone"
        needs = f"Look it over. To go on with {following}, run: looptk resume"
        return Stop(Reason.BOUNDARY, f"{view.milestone} is finished", needs)
    milestone = view.milestone
    return _all_held_back(view, [name for name in waiting if backlog[name].milestone == milestone])


def _closed_only_in_home(view: BacklogView, named: tuple[str, ...]) -> list[str]:
    """Anyone can type COMPLETE into the working file, an agent too, so that proves nothing."""
    open_on_trunk = [name for name in named or view.trunk_rows.open if name in view.trunk_rows.open]
    return [
        name for name in open_on_trunk if name in view.backlog and name not in view.backlog.open
    ]


def _all_held_back(view: BacklogView, names: list[str]) -> Stop:
    reasons = [f"{name} {view.obstacle(name)}" for name in names[:_MOST_EXPLAINED]]
    if len(names) > _MOST_EXPLAINED:
        reasons.append(f"and {len(names) - _MOST_EXPLAINED} more; see: looptk status")
    if not any("looptk " in reason for reason in reasons):
        reasons.append("Once that has changed, run: looptk run")
    why = "rows are open and none can be worked"
    if any(name in view.backlog.awaiting_merge for name in names):
        why += " until a pull request is merged"
    return Stop(Reason.BLOCKER, why, "\n".join(reasons), noted=False)


def _end_of_milestone(
    view: BacklogView, options: Options, progress: Progress, stop: Stop
) -> FinishMilestone | None:
    """Return the milestone's end, if that is why there is nothing to start."""
    name = current_milestone(view, progress)
    if not name:
        return None
    if stop.reason is Reason.BOUNDARY and view.trunk.config.milestones == "continue":
        return FinishMilestone(name, then=_stop_after_one(options, progress))
    if stop.reason is Reason.BOUNDARY:
        return FinishMilestone(name, then=stop)
    if progress.ended and not view.backlog.to_do:  # this run closed the last row of all
        return FinishMilestone(name, then=stop)
    return None
