"""Sends an errand to the cluster and waits for it. Workers move no ref here."""

import math
import pickle
import queue
import socket
import threading
import time
from collections.abc import Callable
from typing import cast

from looptk.agents.protocol import AgentStatus
from looptk.cluster.courier import GRACE, Lost, News, carry
from looptk.cluster.errands import (
    Attempt,
    Attempted,
    Errand,
    Lacking,
    Outcome,
    Unfit,
    Work,
    commits,
)
from looptk.config import FILE
from looptk.errors import Cancelled
from looptk.git import bundles
from looptk.process.supervisor import Supervisor
from looptk.project.stops import Reason, Stop
from looptk.project.trunk_branch import TrunkBranch
from looptk.referee.executor import SuiteRequest
from looptk.referee.results import SuiteRun
from looptk.text import digest, one_line

_MOST_LOSSES = 3


def send(
    trunk: TrunkBranch,
    what: SuiteRequest | Attempt,
    supervisor: Supervisor,
    say: Callable[[str], None],
    take: Callable[[Work], None] = lambda _: None,
) -> SuiteRun | Attempted:
    """Have a worker carry out a request, and return its result.

    `say` gets news for the person, and `take` an agent's work as it grows.
    """
    repository = trunk.repository
    tip = trunk.tip()
    clone = digest(socket.gethostname(), str(repository.common))
    basis: tuple[str, ...] = (tip,)
    preferred_worker = None
    losses = 0
    while not supervisor.cancel.is_set():
        bundle = bundles.pack(repository, commits(what, tip), basis)
        errand = Errand(clone, what, tip, basis, bundle)
        try:
            outcome = _await(errand, preferred_worker, supervisor, say, take)
        except Lost as loss:
            losses += 1
            if losses == _MOST_LOSSES:
                raise _keeps_failing(loss) from None
            say(f"the cluster gave no result, so the work is sent again: {loss}")
            basis = (tip,)
            preferred_worker = None
            continue
        if isinstance(outcome, Cancelled):
            break
        if isinstance(outcome, Unfit):
            raise _unfit(what, outcome)
        if not isinstance(outcome, Lacking):
            return outcome
        if preferred_worker:
            basis = ()  # after a second miss the whole history goes, which any worker can take
        else:
            basis = tuple(commit for commit in outcome.known if bundles.has(repository, commit))
        preferred_worker = outcome.worker
    raise Cancelled


def _keeps_failing(loss: Lost) -> Stop:
    why = f"the cluster failed {_MOST_LOSSES} times running: {loss}"
    needs = "See the logs of the scheduler and its workers. Then run: looptk run"
    return Stop(Reason.BLOCKER, why, needs)


def _unfit(what: SuiteRequest | Attempt, unfit: Unfit) -> Stop:
    subject = "tests" if isinstance(what, SuiteRequest) else what.brief.role
    problem = one_line(unfit.problem, 400).rstrip(".")
    why = f"worker {unfit.worker} could not run the {subject}: {problem}"
    return Stop(Reason.BLOCKER, why, f"Fix that on the worker, or in {FILE}. Then run: looptk run")


def _await(
    errand: Errand,
    preferred_worker: str | None,
    supervisor: Supervisor,
    say: Callable[[str], None],
    take: Callable[[Work], None],
) -> Outcome:
    """Send one errand, and pass its news on until it ends. Raises Lost.

    Dask is spoken to from another thread, since a call to a silent scheduler may outlast any stop.
    """
    news: queue.SimpleQueue[News] = queue.SimpleQueue()
    unwanted = threading.Event()
    deadline = math.inf
    arguments = (errand, preferred_worker, unwanted, news.put)
    threading.Thread(target=carry, args=arguments, daemon=True).start()
    try:
        while time.monotonic() < deadline:
            if supervisor.cancel.is_set() and not unwanted.is_set():
                unwanted.set()
                deadline = time.monotonic() + GRACE + 1
            try:
                item = news.get(timeout=0.05)
            except queue.Empty:
                continue
            if isinstance(item, str):
                say(item)
            elif isinstance(item, Work):
                take(item)
            elif isinstance(item, bytes):
                return _opened(item, supervisor)
            elif supervisor.cancel.is_set():
                break
            else:
                raise item
    finally:
        unwanted.set()
    return Cancelled()


def _opened(answer: bytes, supervisor: Supervisor) -> Outcome:
    """Return the outcome in a worker's answer, and add its output to the task's log."""
    outcome, output = cast(tuple[Outcome, bytes], pickle.loads(answer))
    with supervisor.open_log() as log:
        log.write(output)
    if _was_cancelled(outcome) and not supervisor.cancel.is_set():
        raise Lost("a worker shut down")
    return outcome


def _was_cancelled(outcome: Outcome) -> bool:
    if isinstance(outcome, Attempted):
        return outcome.result.status is AgentStatus.CANCELLED
    return isinstance(outcome, Cancelled)
