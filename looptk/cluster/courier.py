"""Follows one errand through Dask, from its submission to its end."""

import contextlib
import pickle
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from looptk import __version__
from looptk.cluster import connection, worker
from looptk.cluster.errands import Errand, Work
from looptk.errors import Cancelled
from looptk.text import one_line

GRACE = 10
"""Seconds that a cancelled worker has to hand back its work."""
_GONE = "the scheduler has gone"


class Lost(Exception):
    """The errand gave no outcome, through no fault of the task's."""


News = str | Work | bytes | Cancelled | Lost
"""Something to say, the work so far, or an errand's end."""


def carry(
    errand: Errand, preferred: str | None, unwanted: threading.Event, tell: Callable[[News], None]
) -> None:
    key, address = f"looptk-{uuid.uuid4().hex}", errand.what.config.cluster
    assert address
    placement = {"workers": [preferred], "allow_other_workers": True} if preferred else {}
    try:
        client = connection.client(address)
        if unwanted.is_set():
            raise Cancelled
        future = client.submit(
            worker.perform, __version__, key, pickle.dumps(errand), key=key, **placement
        )
        try:
            _watch(client, future, address, preferred, unwanted, tell)
            if not future.done():
                _recall(client, future)
            tell(future.result(timeout=600) if future.done() else Cancelled())
        finally:
            future.release()
    except Exception as error:  # Dask raises whatever the worker or the network did
        tell(Lost(_cause(error)))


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
    tell: Callable[[News], None],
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
            future.exception(timeout=GRACE)
    finally:
        asked.clear()
