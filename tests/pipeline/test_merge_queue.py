"""How batches are halved. The queue's part in a real run is in loop/test_lanes.py."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from looptk.pipeline.merge_queue import MergeQueue, Waiting
from looptk.pipeline.stages.protocol import Verdict
from looptk.referee.results import Objection

SIZE = 16


class Gate:
    """Lands any batch without the bad change, and counts its runs."""

    def __init__(self, bad):
        self.bad = bad
        self.runs = 0

    def land_together(self, batch):
        self.runs += 1
        keys = [submission.task.key for submission in batch]
        if self.bad not in keys:
            return {key: Verdict("landed") for key in keys}
        if len(keys) == 1:
            return {self.bad: Verdict(objections=[Objection("regression", "It broke a test.")])}
        return {}


def refused_from_a_full_batch(queue):
    submissions = [SimpleNamespace(task=SimpleNamespace(key=key)) for key in range(SIZE)]
    batch = [Waiting(submission, Future()) for submission in submissions]
    queue.settle(batch)
    return [each.key for each in batch if not each.answer.result(0).commit]


@pytest.mark.parametrize("bad", range(SIZE))
def test_one_bad_change_in_sixteen_is_found_in_nine_runs(bad):
    gate = Gate(bad)
    assert refused_from_a_full_batch(MergeQueue(gate.land_together)) == [bad]
    assert gate.runs <= 9


@pytest.mark.parametrize("bad", range(SIZE))
def test_a_task_that_has_failed_spoils_no_second_batch(bad):
    gate = Gate(bad)
    queue = MergeQueue(gate.land_together)
    refused_from_a_full_batch(queue)
    gate.runs = 0
    assert refused_from_a_full_batch(queue) == [bad]
    assert gate.runs == 2
