"""Tests waiting work together on top of trunk, and halves a batch that fails."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from looptk.errors import Cancelled, HomeNotReady, Unavailable
from looptk.pipeline.stages.candidate import TrunkTurnedRed
from looptk.pipeline.stages.check import CONFLICT
from looptk.pipeline.stages.protocol import Verdict
from looptk.pipeline.stages.submission import Submission
from looptk.project.stops import Stop, Stuck


class Waiting(NamedTuple):
    submission: Submission
    answer: Future[Verdict]

    @property
    def key(self) -> str:
        return self.submission.task.key


class MergeQueue:
    def __init__(self, land_together: Callable[[Sequence[Submission]], dict[str, Verdict]]) -> None:
        self._land_together = land_together
        self._waiting: queue.SimpleQueue[Waiting | None] = queue.SimpleQueue()
        self._suspects: set[str] = set()
        """Tasks that have failed here before. Each is tested alone, to spoil no second batch."""

    def land(self, submission: Submission) -> Verdict:
        """Join the queue, and wait for the verdict. A lane's thread calls this."""
        waiting = Waiting(submission, Future())
        submission.task.say("waiting to land", "queue")
        self._waiting.put(waiting)
        return waiting.answer.result()

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        """Serve the queue, in a thread of its own, for the length of the block."""
        server = threading.Thread(target=self._serve, daemon=True)
        server.start()
        try:
            yield
        finally:
            self._waiting.put(None)
            server.join()

    def _serve(self) -> None:
        while first := self._waiting.get():
            others = [self._waiting.get() for _ in range(self._waiting.qsize())]
            self.settle([first, *filter(None, others)])

    def settle(self, waiting: list[Waiting]) -> None:
        """Answer all of these: the unsuspected together, and then each suspect alone."""
        suspects = [each for each in waiting if each.key in self._suspects]
        others = [each for each in waiting if each.key not in self._suspects]
        self._settle_batch(others)
        for suspect in suspects:
            self._settle_batch([suspect])

    def _settle_batch(self, batch: list[Waiting]) -> bool:
        """Answer every one, and return whether all landed."""
        if not batch:
            return True
        try:
            verdicts = self._land_together([each.submission for each in batch])
        except BaseException as error:
            if len(batch) > 1 and not _concerns_all(error):
                return self._settle_halves(batch)
            for each in batch:
                each.answer.set_exception(error)
            return False
        if not verdicts:
            return self._settle_halves(batch)

        for each in batch:
            if each.key in verdicts:
                self._answer(each, verdicts[each.key])
        # Those left out were in conflict with one ahead of them, or in a batch that failed.
        rest_landed = self._settle_batch([each for each in batch if each.key not in verdicts])
        return rest_landed and all(verdict.commit for verdict in verdicts.values())

    def _settle_halves(self, batch: list[Waiting]) -> bool:
        """Answer a batch that is known to fail as a whole, and return whether all landed."""
        half = len(batch) // 2
        second = batch[half:]
        first_landed = self._settle_batch(batch[:half])
        if first_landed and len(second) > 1:
            # The fault is in the second half, which need not be tested whole to learn that.
            return self._settle_halves(second)
        second_landed = self._settle_batch(second)
        return first_landed and second_landed

    def _answer(self, waiting: Waiting, verdict: Verdict) -> None:
        if any(objection.rule != CONFLICT for objection in verdict.objections):
            self._suspects.add(waiting.key)
        waiting.answer.set_result(verdict)


def _concerns_all(error: BaseException) -> bool:
    """Return whether an error is no one task's, so that halving the batch would tell nothing."""
    if isinstance(error, Stuck):
        return False
    return isinstance(error, Cancelled | HomeNotReady | Stop | TrunkTurnedRed | Unavailable)
