"""Tasks under way, each in a thread of its own, and what became of them.

The pipeline is imported late: many runs find nothing to do, and others test trunk first.
"""

import contextlib
import itertools
import queue
import threading
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from looptk.errors import Cancelled, LooptkError, explained
from looptk.loop.selection import Options
from looptk.project import claims
from looptk.project.names import BASELINE
from looptk.project.stops import Bypassed, Stuck
from looptk.referee.results import Objection
from looptk.state.claims import LOOP
from looptk.state.followups import Followup
from looptk.task.report import Outcome, TaskReport
from looptk.task.session import Session
from looptk.task.task import Task

if TYPE_CHECKING:
    from looptk.pipeline.stages.protocol import Land

_LOOK_AGAIN = 5
"""Seconds after which a free lane looks for work that a person has added."""


class _Ended(NamedTuple):
    name: str
    result: TaskReport | BaseException


class Lanes:
    def __init__(self, session: Session, options: Options) -> None:
        self.busy: dict[str, Task | None] = {}
        """The tasks under way, by id. A side task has None, since it holds no claim."""
        self.reports: list[TaskReport] = []
        """One for each task that has ended."""
        self.fruitless = 0
        """Tasks in a row that landed and resolved nothing."""
        self._lane_of: dict[str, int] = {}
        self._session = session
        self._options = options
        self._while_open = contextlib.ExitStack()
        self._ended: queue.SimpleQueue[_Ended] = queue.SimpleQueue()

    @property
    def are_full(self) -> bool:
        most = self._options.lanes or self._session.trunk.current().config.lanes
        return len(self.busy) >= most

    def count_against_limit(self) -> int:
        """Return how many tasks have landed, been proposed, or got as far as `--until` asked."""
        are_out = (Outcome.LANDED, Outcome.PROPOSED)
        return len([each for each in self.reports if each.outcome in are_out or each.left])

    @contextlib.contextmanager
    def open(self) -> Iterator[None]:
        """Tasks may be started in the block. An error in it lets those under way finish first."""
        with self._while_open:
            try:
                yield
            except BaseException as first:
                gravest = self._drain(first)
                if gravest is first:
                    raise
                raise gravest from first

    @cached_property
    def _land(self) -> "Land":
        """Lands through the merge queue, which is served from the first task on."""
        from looptk.pipeline.merge_queue import MergeQueue
        from looptk.pipeline.stages import land

        merge_queue = MergeQueue(land.together)
        self._while_open.enter_context(merge_queue.serving())
        return merge_queue.land

    def start_task(self, name: str) -> None:
        """Claim a row and start on it, unless somebody else claims it first."""
        from looptk.pipeline import iteration

        task = Task(self._session, name)
        task.lane = self._free_lane()
        if iteration.claim(task, self._owner_for(name)):
            work = partial(iteration.iterate, task, self._land, self._options.span)
            self._start(name, work, task.lane, task)

    def start_repair(self, objections: list[Objection]) -> None:
        from looptk.loop import repairs

        lane = self._free_lane()
        work = partial(repairs.repair, self._session, self._land, objections, lane)
        self._start(BASELINE, work, lane)

    def start_followup(self, item: Followup) -> None:
        from looptk.loop import repairs

        lane = self._free_lane()
        work = partial(repairs.solve, self._session, self._land, item, lane)
        self._start(item.id, work, lane)

    def _free_lane(self) -> int:
        taken = {self._lane_of[name] for name in self.busy}
        return next(lane for lane in itertools.count(1) if lane not in taken)

    def _owner_for(self, name: str) -> str:
        """Return the lane that held this row when a run died, else one that holds nothing."""
        holders = claims.held(self._session.project)
        if name in holders and holders[name].is_loops:
            return holders[name].owner
        taken = {claim.owner for claim in holders.values()}
        taken |= {task.owner for task in self.busy.values() if task and task.owner}
        owners = (f"{LOOP}lane-{number}" for number in itertools.count(1))
        return next(owner for owner in owners if owner not in taken)

    def _start(
        self, name: str, work: Callable[[], TaskReport], lane: int, task: Task | None = None
    ) -> None:
        def work_and_report() -> None:
            try:
                self._ended.put(_Ended(name, work()))
            except BaseException as error:
                self._ended.put(_Ended(name, error))

        self.busy[name] = task
        self._lane_of[name] = lane
        threading.Thread(target=work_and_report, daemon=True).start()

    def collect(self, wait: bool = False) -> bool:
        """Take in the lanes that have ended, and return whether any had.

        Raises whatever stopped one of them.
        """
        try:
            self._take_in(self._ended.get(block=wait, timeout=_LOOK_AGAIN))
        except queue.Empty:
            return False
        while not self._ended.empty():
            self._take_in(self._ended.get())
        return True

    def _take_in(self, ended: _Ended) -> None:
        task = self.busy.pop(ended.name)
        result = ended.result
        if isinstance(result, TaskReport):
            self.reports.append(result)
            if result.outcome is Outcome.STOPPED and not result.left:
                self.fruitless += 1
            else:
                self.fruitless = 0
            return

        self.fruitless += 1
        if task:
            note = f"its work is on {task.refs.branch}" if task.refs.tip() else ""
            self.reports.append(TaskReport(task.id, Outcome.STOPPED, task.assists, note=note))
        if isinstance(result, Stuck) and self._options.keep_going:
            return
        raise result

    def _drain(self, first: BaseException) -> BaseException:
        """Wait for every lane. Returns the gravest reason to stop, and warns of the others."""
        self._session.pauses.give_up()
        reasons = [first]
        while self.busy:
            try:
                self.collect(wait=True)
            except (Exception, SystemExit) as later:
                reasons.append(later)
        gravest = max(reasons, key=_gravity)  # the first among equals
        for reason in reasons:
            is_worth_telling = isinstance(reason, LooptkError | OSError)
            if is_worth_telling and explained(reason) != explained(gravest):
                self._session.note(f"Another lane stopped too: {explained(reason)}")
        return gravest


def _gravity(reason: BaseException) -> int:
    if not isinstance(reason, LooptkError | OSError | Cancelled):
        return 2  # an unexpected error
    if isinstance(reason, Bypassed):
        return 1
    return 0
