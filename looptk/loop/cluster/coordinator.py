"""Sends an errand to the cluster and waits for it. Workers give back objects and results, and move no ref here."""

import contextlib
import dataclasses
import pickle
import queue
import socket
import threading
import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from looptk import __version__
from looptk.agents.attempt import Result, Site
from looptk.agents.protocol import Brief, Status
from looptk.config import FILE, Agent
from looptk.errors import Cancelled
from looptk.git import bundles
from looptk.git.checkouts import Checkout
from looptk.loop import bypass
from looptk.loop.cluster import connection, worker
from looptk.loop.cluster.errands import Attempt, Attempted, Errand, Lacking, Outcome, Unfit, Work, commits
from looptk.loop.project import Project
from looptk.loop.stops import Reason, Stop
from looptk.process.logs import Log
from looptk.process.supervisor import Supervisor
from looptk.referee.bench import Order
from looptk.referee.results import Examination
from looptk.text import digest, one_line

if TYPE_CHECKING:
    from looptk.loop.job import Job

_SENDINGS = 3
_GRACE = 10
"""Seconds that a cancelled worker has to hand back its work."""
_GONE = "the scheduler has gone"
_ADVICE = "See the logs of the scheduler and its workers. Then run: looptk run"


class _Lost(Exception):
    """The errand gave no outcome, through no fault of the task's."""


_News = str | Work | bytes | Cancelled | _Lost
"""Something to say, the work so far, or an errand's end."""


def examine(project: Project, order: Order, supervisor: Supervisor) -> Examination:
    outcome = _send(project, order, supervisor, project.warn)
    assert isinstance(outcome, Examination)
    return outcome


def attempt(job: "Job", agent: Agent, brief: Brief, site: Site) -> Result:
    """Like an attempt on this machine, it leaves the agent's work in `site.cwd` as it grows."""
    checkout, own, config = Checkout(site.cwd), job.place.checkout(), job.session.trunk().config
    # Any other checkout, such as the one for wiring, holds something that must stay off the task's branch.
    is_tasks = own is not None and own.path == checkout.path
    commit = job.place.save(checkout) if is_tasks else checkout.head()
    assert commit

    def take(work: Work) -> None:
        if work.commit == checkout.head():
            return
        bundles.unpack(job.project.repository, work.bundle)
        if is_tasks:
            job.place.keep(work.commit)
            job.place.reset(work.commit)
        else:
            checkout.switch(work.commit)
        checkout.withhold(config.holdout)

    # A conversation is on the disk of the worker that had it.
    what = Attempt(
        commit, config, agent, dataclasses.replace(brief, resume=""), site.sandbox, bypass.committer(job.key)
    )
    outcome = _send(job.project, what, site.supervisor, job.say, take)
    assert isinstance(outcome, Attempted)
    if outcome.work:
        take(outcome.work)
    return outcome.result


def _send(
    project: Project,
    what: Order | Attempt,
    supervisor: Supervisor,
    say: Callable[[str], None],
    take: Callable[[Work], None] = lambda _: None,
) -> Examination | Attempted:
    repository, trunk = project.repository, project.tip()
    clone = digest(socket.gethostname(), str(repository.common))
    basis: tuple[str, ...] = (trunk,)
    preferred, losses = None, 0
    while not supervisor.cancel.is_set():
        errand = Errand(clone, what, trunk, basis, bundles.pack(repository, commits(what, trunk), basis))
        try:
            outcome = _await(errand, preferred, supervisor, say, take)
        except _Lost as loss:
            if (losses := losses + 1) == _SENDINGS:
                raise Stop(Reason.BLOCKER, f"the cluster failed {losses} times running: {loss}", _ADVICE) from None
            say(f"the cluster gave no result, so the work is sent again: {loss}")
            basis, preferred = (trunk,), None
            continue
        if isinstance(outcome, Cancelled):
            break
        if isinstance(outcome, Unfit):
            subject = "tests" if isinstance(what, Order) else what.brief.role
            why = f"worker {outcome.worker} could not run the {subject}: {one_line(outcome.problem, 400).rstrip('.')}"
            raise Stop(Reason.BLOCKER, why, f"Mend that on the worker, or in {FILE}. Then run: looptk run")
        if not isinstance(outcome, Lacking):
            return outcome
        # After a second miss the whole history goes, which any worker can take.
        basis = () if preferred else tuple(commit for commit in outcome.known if bundles.has(repository, commit))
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
    news: queue.SimpleQueue[_News] = queue.SimpleQueue()
    cancel, unwanted, deadline = supervisor.cancel, threading.Event(), float("inf")
    threading.Thread(target=_converse, args=(errand, preferred, unwanted, news.put), daemon=True).start()
    try:
        while time.monotonic() < deadline:
            if cancel.is_set() and not unwanted.is_set():
                unwanted.set()
                deadline = time.monotonic() + _GRACE + 1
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
    ended = isinstance(outcome, Attempted) and outcome.result.status is Status.CANCELLED
    if (ended or isinstance(outcome, Cancelled)) and not supervisor.cancel.is_set():
        raise _Lost("a worker shut down")
    return outcome


def _converse(errand: Errand, preferred: str | None, unwanted: threading.Event, tell: Callable[[_News], None]) -> None:
    key, address = f"looptk-{uuid.uuid4().hex}", errand.what.config.cluster
    assert address
    placement = {"workers": [preferred], "allow_other_workers": True} if preferred else {}
    try:
        client = connection.client(address)
        if unwanted.is_set():
            raise Cancelled
        future = client.submit(worker.perform, __version__, key, pickle.dumps(errand), key=key, **placement)
        try:
            _watch(client, future, address, preferred, unwanted, tell)
            if not future.done():
                _recall(client, future)
            tell(future.result(timeout=600) if future.done() else Cancelled())
        finally:
            future.release()
    except Exception as error:  # Dask raises whatever the worker or the network did
        tell(_Lost(_cause(error)))


def _cause(error: Exception) -> str:
    if type(error).__name__ == "KilledWorker":
        return "each worker that took it died"
    if "scheduler-connection-lost" in str(error):
        return _GONE
    return one_line(str(error).partition(". ")[0] or type(error).__name__, 200).rstrip(".")


def _watch(
    client: Any,
    future: Any,
    address: str,
    preferred: str | None,
    unwanted: threading.Event,
    tell: Callable[[_News], None],
) -> None:
    """Returns when the future is done or unwanted. Dask itself moves the task off a worker that dies."""
    next_look, had_workers, was_stranded, taken = 0.0, True, False, ""
    while not future.done() and not unwanted.wait(0.02):
        if time.monotonic() < next_look:
            continue
        if client.status != "running":
            raise ConnectionError(_GONE)
        next_look, workers = time.monotonic() + 1, client.nthreads()
        if had_workers and not workers:
            tell(f"waiting for a worker to join {address}")
        # Once no worker is left, Dask keeps a task for the preferred one alone, whoever else joins.
        stranded = bool(preferred and preferred not in workers and not _is_placed(client, future))
        if stranded and was_stranded:  # one look cannot tell it from a task that has just ended
            raise ConnectionError("its worker has gone")
        had_workers, was_stranded = bool(workers), stranded
        if (latest := client.get_metadata([future.key, "commit"], "")) != taken:
            taken = latest
            if work := client.get_metadata([future.key, "work"], b""):
                tell(pickle.loads(work))


def _is_placed(client: Any, future: Any) -> bool:
    return any(future.key in keys for keys in client.processing().values())


def _recall(client: Any, future: Any) -> None:
    if not _is_placed(client, future):
        return
    asked = connection.dask().Event(future.key, client)
    asked.set()
    try:
        with contextlib.suppress(TimeoutError):
            future.exception(timeout=_GRACE)
    finally:
        asked.clear()
