"""Sends an errand to the cluster and waits for it. Workers give back objects and results, and move no ref here."""

import contextlib
import dataclasses
import pickle
import socket
import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from looptk import __version__
from looptk.agents.attempt import Result, Site
from looptk.agents.protocol import Brief, Status
from looptk.config import Agent
from looptk.errors import Cancelled, LooptkError
from looptk.git import bundles
from looptk.git.checkouts import Checkout
from looptk.loop import bypass
from looptk.loop.cluster import connection, worker
from looptk.loop.cluster.errands import Attempt, Attempted, Errand, Lacking, Outcome, commits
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
_ADVICE = "See the logs of the scheduler and its workers. Then run: looptk run"


class _Lost(Exception):
    """The errand gave no outcome, through no fault of the task's."""


def examine(project: Project, order: Order, supervisor: Supervisor) -> Examination:
    outcome = _send(project, order, supervisor, project.warn)
    if isinstance(outcome, Exception):
        raise outcome
    assert isinstance(outcome, Examination)
    return outcome


def attempt(job: "Job", agent: Agent, brief: Brief, site: Site) -> Result:
    """Like an attempt on this machine, it leaves the agent's work in the task's worktree."""
    checkout, config = Checkout(site.cwd), job.session.trunk().config
    commit = checkout.head() if brief.read_only else job.place.save(checkout)
    assert commit
    # A conversation is on the disk of the worker that had it.
    what = Attempt(
        commit, config, agent, dataclasses.replace(brief, resume=""), site.sandbox, bypass.committer(job.key)
    )
    outcome = _send(job.project, what, site.supervisor, job.say)
    if isinstance(outcome, LooptkError):
        raise Stop(Reason.BLOCKER, f"a worker could not run the {brief.role}: {one_line(str(outcome), 300)}", _ADVICE)
    if isinstance(outcome, Cancelled):
        raise outcome
    assert isinstance(outcome, Attempted)
    if outcome.work and not brief.read_only:
        bundles.unpack(job.project.repository, outcome.bundle)
        job.place.keep(outcome.work)
        job.place.reset(outcome.work)
        checkout.withhold(config.holdout)
    return outcome.result


def _send(project: Project, what: Order | Attempt, supervisor: Supervisor, say: Callable[[str], None]) -> Outcome:
    repository, address = project.repository, what.config.cluster
    assert address
    clone = digest(socket.gethostname(), str(repository.common))
    basis: tuple[str, ...] = (project.tip(),)
    preferred, losses = None, 0
    while not supervisor.cancel.is_set():
        errand = Errand(clone, what, basis, bundles.pack(repository, commits(what), basis))
        try:
            outcome = _await(address, errand, preferred, supervisor, say)
        except _Lost as loss:
            if (losses := losses + 1) == _SENDINGS:
                raise Stop(Reason.BLOCKER, f"the cluster failed {losses} times running: {loss}", _ADVICE) from None
            say(f"the cluster gave no result, so the work is sent again: {loss}")
            continue
        if not isinstance(outcome, Lacking):
            return outcome
        # After a second miss the whole history goes, which any worker can take.
        basis = () if preferred else tuple(commit for commit in outcome.known if bundles.has(repository, commit))
        preferred = outcome.worker
    return Cancelled()


def _await(
    address: str, errand: Errand, preferred: str | None, supervisor: Supervisor, say: Callable[[str], None]
) -> Outcome:
    key, cancel = f"looptk-{uuid.uuid4().hex}", supervisor.cancel
    placement = {"workers": [preferred], "allow_other_workers": True} if preferred else {}
    try:
        client = connection.client(address)
        future = client.submit(worker.perform, __version__, key, pickle.dumps(errand), key=key, **placement)
        try:
            _watch(client, future, supervisor, lambda: say(f"waiting for a worker to join {address}"))
            if not future.done():
                return Cancelled()
            answer: tuple[Outcome, bytes] = pickle.loads(future.result(timeout=600))
        finally:
            future.release()
    except Exception as error:  # Dask raises whatever the worker or the network did
        if cancel.is_set():
            return Cancelled()
        raise _Lost(one_line(str(error) or type(error).__name__, 200)) from None
    outcome, tail = answer
    with contextlib.closing(Log(supervisor.log)) as log:
        log.write(tail)
    ended = isinstance(outcome, Attempted) and outcome.result.status is Status.CANCELLED
    if (ended or isinstance(outcome, Cancelled)) and not cancel.is_set():
        raise _Lost("a worker shut down")
    return outcome


def _watch(client: Any, future: Any, supervisor: Supervisor, on_empty: Callable[[], None]) -> None:
    """Returns when the future is done or the run is cancelled. Dask itself moves the task off a worker that dies."""
    next_look, had_workers = 0.0, True
    while not future.done() and not supervisor.cancel.wait(0.02):
        if time.monotonic() > next_look:
            if client.status != "running":
                raise ConnectionError("the scheduler has gone")
            next_look, has_workers = time.monotonic() + 1, bool(client.nthreads())
            if had_workers and not has_workers:
                on_empty()
            had_workers = has_workers
    if future.done() or not any(future.key in keys for keys in client.processing().values()):
        return
    asked = connection.dask().Event(future.key, client)
    asked.set()
    try:
        with contextlib.suppress(TimeoutError):
            future.exception(timeout=_GRACE)
    finally:
        asked.clear()
