"""Tests waiting work together on top of trunk, and halves a batch that fails."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future

from looptk.errors import Cancelled, HomeNotReady
from looptk.pipeline.stages.check import CONFLICT, Submission
from looptk.pipeline.stages.protocol import Verdict
from looptk.project.stops import Stop, Stuck

Waiting = tuple[Submission, Future[Verdict]]


class MergeQueue:
    def __init__(self, together: Callable[[Sequence[Submission]], dict[str, Verdict]]) -> None:
        self._together = together
        self._waiting: queue.SimpleQueue[Waiting | None] = queue.SimpleQueue()
        self._suspects: set[str] = set()
        """Tasks that have failed here before. Each is tested alone, so that it spoils no second batch."""

    def land(self, submission: Submission) -> Verdict:
        answer: Future[Verdict] = Future()
        submission.job.say("waiting to land", "queue")
        self._waiting.put((submission, answer))
        return answer.result()

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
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
            self._settle_all([first, *filter(None, others)])

    def _settle_all(self, waiting: list[Waiting]) -> None:
        alone = [[each] for each in waiting if each[0].job.key in self._suspects]
        together = [each for each in waiting if each[0].job.key not in self._suspects]
        for batch in filter(None, [together, *alone]):
            self._settle(batch)

    def _settle(self, batch: list[Waiting], known_bad: bool = False) -> bool:
        """Answer every one, and say whether all landed."""
        if not (known_bad and len(batch) > 1):
            try:
                verdicts = self._together([submission for submission, _ in batch])
            except BaseException as error:
                if len(batch) == 1 or _concerns_all(error):
                    for _, answer in batch:
                        answer.set_exception(error)
                    return False
                verdicts = {}
            self._suspects.update(
                key
                for key, verdict in verdicts.items()
                if any(each.rule != CONFLICT for each in verdict.objections)
            )
            rest = [each for each in batch if each[0].job.key not in verdicts]
            for submission, answer in batch:
                if submission.job.key in verdicts:
                    answer.set_result(verdicts[submission.job.key])
            if verdicts:
                # Those left out were in conflict with one ahead of them, or in a batch that failed.
                return (not rest or self._settle(rest)) and all(
                    verdict.commit for verdict in verdicts.values()
                )
        half = len(batch) // 2
        # If the first half lands, the fault is in the second, which need not be tested whole to learn that.
        innocent = self._settle(batch[:half])
        return self._settle(batch[half:], known_bad=innocent) and innocent


def _concerns_all(error: BaseException) -> bool:
    """Each half of the batch would only meet it again."""
    return isinstance(error, Cancelled | HomeNotReady | Stop) and not isinstance(error, Stuck)
