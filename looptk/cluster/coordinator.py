"""Sends an errand to the cluster and waits for it. Workers give back objects and results, and move no ref here."""

import contextlib
import pickle
import queue
import socket
import threading
import time
from collections.abc import Callable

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
from looptk.process.logs import Log
from looptk.process.supervisor import Supervisor
from looptk.project.project import Project
from looptk.project.stops import Reason, Stop
from looptk.referee.executor import SuiteRequest
from looptk.referee.results import SuiteRun
from looptk.text import digest, one_line

_SENDINGS = 3
_ADVICE = "See the logs of the scheduler and its workers. Then run: looptk run"


def examine(project: Project, order: SuiteRequest, supervisor: Supervisor) -> SuiteRun:
    outcome = send(project, order, supervisor, project.warn)
    assert isinstance(outcome, SuiteRun)
    return outcome


def send(
    project: Project,
    what: SuiteRequest | Attempt,
    supervisor: Supervisor,
    say: Callable[[str], None],
    take: Callable[[Work], None] = lambda _: None,
) -> SuiteRun | Attempted:
    repository, trunk = project.repository, project.tip()
    clone = digest(socket.gethostname(), str(repository.common))
    basis: tuple[str, ...] = (trunk,)
    preferred, losses = None, 0
    while not supervisor.cancel.is_set():
        errand = Errand(
            clone, what, trunk, basis, bundles.pack(repository, commits(what, trunk), basis)
        )
        try:
            outcome = _await(errand, preferred, supervisor, say, take)
        except Lost as loss:
            if (losses := losses + 1) == _SENDINGS:
                raise Stop(
                    Reason.BLOCKER, f"the cluster failed {losses} times running: {loss}", _ADVICE
                ) from None
            say(f"the cluster gave no result, so the work is sent again: {loss}")
            basis, preferred = (trunk,), None
            continue
        if isinstance(outcome, Cancelled):
            break
        if isinstance(outcome, Unfit):
            subject = "tests" if isinstance(what, SuiteRequest) else what.brief.role
            why = f"worker {outcome.worker} could not run the {subject}: {one_line(outcome.problem, 400).rstrip('.')}"
            raise Stop(
                Reason.BLOCKER, why, f"Mend that on the worker, or in {FILE}. Then run: looptk run"
            )
        if not isinstance(outcome, Lacking):
            return outcome
        # After a second miss the whole history goes, which any worker can take.
        basis = (
            ()
            if preferred
            else tuple(commit for commit in outcome.known if bundles.has(repository, commit))
        )
        preferred = outcome.worker
    raise Cancelled


def _await(
    errand: Errand,
    preferred: str | None,
    supervisor: Supervisor,
    say: Callable[[str], None],
    take: Callable[[Work], None],
) -> Outcome:
    """Dask is spoken to from another thread, since a call to a silent scheduler may outlast any stop."""
    news: queue.SimpleQueue[News] = queue.SimpleQueue()
    cancel, unwanted, deadline = supervisor.cancel, threading.Event(), float("inf")
    threading.Thread(
        target=carry, args=(errand, preferred, unwanted, news.put), daemon=True
    ).start()
    try:
        while time.monotonic() < deadline:
            if cancel.is_set() and not unwanted.is_set():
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
            elif cancel.is_set():
                break
            else:
                raise item
    finally:
        unwanted.set()
    return Cancelled()


def _opened(answer: bytes, supervisor: Supervisor) -> Outcome:
    opened: tuple[Outcome, bytes] = pickle.loads(answer)
    outcome, tail = opened
    with contextlib.closing(Log(supervisor.log)) as log:
        log.write(tail)
    ended = isinstance(outcome, Attempted) and outcome.result.status is AgentStatus.CANCELLED
    if (ended or isinstance(outcome, Cancelled)) and not supervisor.cancel.is_set():
        raise Lost("a worker shut down")
    return outcome
