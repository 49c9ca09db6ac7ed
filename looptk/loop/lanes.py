"""Tasks under way, each in a thread of its own, and what became of them."""

import contextlib
import itertools
import queue
import threading
from collections.abc import Callable, Iterator

from looptk.errors import Cancelled, LooptkError, explained
from looptk.loop.choosing import Options
from looptk.pipeline import iteration
from looptk.pipeline.merge_queue import MergeQueue
from looptk.pipeline.stages import land
from looptk.project import claims as claiming
from looptk.project.stops import Bypassed, Stuck
from looptk.state.claims import LOOP
from looptk.task.report import Outcome, TaskReport
from looptk.task.session import Session
from looptk.task.task import Task

_LOOK_AGAIN = 5
"""Seconds after which a free lane looks for work that a person has added."""


class Lanes:
    def __init__(self, session: Session, options: Options) -> None:
        self._session, self._options = session, options
        self._finished: queue.SimpleQueue[tuple[str, Task | None, TaskReport | BaseException]] = (
            queue.SimpleQueue()
        )
        self.queue = MergeQueue(land.together)
        self.busy: dict[str, str | None] = {}
        """The owner of each task under way."""
        self.tasks: list[TaskReport] = []
        self.fruitless = 0
        """Iterations in a row that landed and resolved nothing."""

    @property
    def are_full(self) -> bool:
        return len(self.busy) >= (self._options.lanes or self._session.trunk().config.lanes)

    @contextlib.contextmanager
    def open(self) -> Iterator[None]:
        """A stop starts nothing new, and lets what is under way finish."""
        with self.queue.serving():
            try:
                yield
            except BaseException as first:
                if (gravest := self._drained(first)) is first:
                    raise
                raise gravest from first

    def _drained(self, first: BaseException) -> BaseException:
        """Wait for every lane. Returns the gravest reason to stop, the first among equals, and warns of the others."""
        self._session.stopping.set()
        reasons = [first]
        while self.busy:
            try:
                self.collect(wait=True)
            except Exception as later:
                reasons.append(later)
        gravest = max(reasons, key=_gravity)
        for reason in reasons:
            if isinstance(reason, LooptkError | OSError) and explained(reason) != explained(
                gravest
            ):
                self._session.warn(f"Another lane stopped too: {explained(reason)}")
        return gravest

    def take(self, name: str) -> None:
        """Claim a row and start on it."""
        claims = claiming.held(self._session.project)
        taken = {*self.busy.values(), *(claim.owner for claim in claims.values())}
        fresh = (owner for n in itertools.count(1) if (owner := f"{LOOP}lane-{n}") not in taken)
        owner = claims[name].owner if name in claims and claims[name].is_loops else next(fresh)
        job = Task(self._session, name)
        if iteration.claim(job, owner):
            self.start(
                name, lambda: iteration.iterate(job, self.queue.land, self._options.span), job
            )

    def start(self, name: str, work: Callable[[], TaskReport], job: Task | None = None) -> None:
        def lane() -> None:
            try:
                self._finished.put((name, job, work()))
            except BaseException as error:
                self._finished.put((name, job, error))

        self.busy[name] = job.owner if job else None
        threading.Thread(target=lane, daemon=True).start()

    def collect(self, wait: bool = False) -> bool:
        """Take in the lanes that have finished, and raise whatever stopped one. False if none had."""
        before = len(self.busy)
        while True:
            try:
                name, job, result = self._finished.get(wait, _LOOK_AGAIN)
            except queue.Empty:
                return len(self.busy) < before
            wait = False
            del self.busy[name]
            if isinstance(result, TaskReport):
                self.tasks.append(result)
                self.fruitless = (
                    self.fruitless + 1
                    if result.outcome is Outcome.STOPPED and not result.left
                    else 0
                )
                continue
            self.fruitless += 1
            if job:
                kept = f"its work is on {job.place.branch}" if job.place.tip() else ""
                self.tasks.append(TaskReport(name, Outcome.STOPPED, job.assists, note=kept))
            if not (isinstance(result, Stuck) and self._options.keep_going):
                raise result


def _gravity(reason: BaseException) -> int:
    if not isinstance(reason, LooptkError | OSError | Cancelled):
        return 2  # a fault of looptk's own
    return isinstance(reason, Bypassed)
