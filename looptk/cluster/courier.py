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
_TICK = 0.02
_BETWEEN_LOOKS = 1
_PATIENCE_FOR_A_RESULT = 600
_GONE = "the scheduler has gone"


class Lost(Exception):
    """The errand gave no outcome, through no fault of the task's."""


News = str | Work | bytes | Cancelled | Lost
"""Something to say, the work so far, or an errand's end."""


def carry(
    errand: Errand, preferred: str | None, unwanted: threading.Event, tell: Callable[[News], None]
) -> None:
    """Run an errand, on the `preferred` worker if possible, and `tell` its news up to its end."""
    address = errand.what.config.cluster
    assert address
    try:
        client = connection.client(address)
        if unwanted.is_set():
            raise Cancelled
        future = _submit(client, errand, preferred)
        try:
            _Watch(client, future, address, preferred, tell).until_done_or(unwanted)
            if not future.done():
                _recall(client, future)
            if future.done():
                tell(future.result(timeout=_PATIENCE_FOR_A_RESULT))
            else:
                tell(Cancelled())
        finally:
            future.release()
    except Exception as error:  # Dask raises whatever the worker or the network did
        tell(Lost(_cause(error)))


def _submit(client: Any, errand: Errand, preferred: str | None) -> Any:
    key = f"looptk-{uuid.uuid4().hex}"
    options: dict[str, object] = {"key": key}
    if preferred:
        options.update(workers=[preferred], allow_other_workers=True)
    return client.submit(worker.perform, __version__, key, pickle.dumps(errand), **options)


def _cause(error: Exception) -> str:
    """Say in a few words why an errand was lost."""
    kind = type(error).__name__
    if kind == "KilledWorker":
        return "each worker that took it died"
    if "scheduler-connection-lost" in str(error):
        return _GONE
    first_sentence = str(error).partition(". ")[0]
    return one_line(first_sentence or kind, 200).rstrip(".")


class _Watch:
    """Looks at the cluster while an errand runs. Dask itself moves it off a worker that dies."""

    def __init__(
        self,
        client: Any,
        future: Any,
        address: str,
        preferred: str | None,
        tell: Callable[[News], None],
    ) -> None:
        self._client = client
        self._future = future
        self._address = address
        self._preferred = preferred
        self._tell = tell
        self._had_workers = True
        self._was_stranded = False
        self._last_commit = ""

    def until_done_or(self, unwanted: threading.Event) -> None:
        """Return when the errand is done or unwanted. Raises ConnectionError if it cannot end."""
        next_look = 0.0
        while not self._future.done() and not unwanted.wait(_TICK):
            if time.monotonic() < next_look:
                continue
            if self._client.status != "running":
                raise ConnectionError(_GONE)
            next_look = time.monotonic() + _BETWEEN_LOOKS
            self._check_the_workers()
            self._pass_on_new_work()

    def _check_the_workers(self) -> None:
        workers = self._client.nthreads()
        if self._had_workers and not workers:
            self._tell(f"waiting for a worker to join {self._address}")
        self._had_workers = bool(workers)

        # Once no worker is left, Dask keeps a task for the preferred one alone, whoever else joins.
        preferred_has_gone = bool(self._preferred) and self._preferred not in workers
        is_stranded = preferred_has_gone and not _is_placed(self._client, self._future)
        # One look cannot tell that from a task that has just ended.
        if is_stranded and self._was_stranded:
            raise ConnectionError("its worker has gone")
        self._was_stranded = is_stranded

    def _pass_on_new_work(self) -> None:
        commit = self._client.get_metadata([self._future.key, "commit"], "")
        if commit == self._last_commit:
            return
        self._last_commit = commit
        work = self._client.get_metadata([self._future.key, "work"], b"")
        if work:
            self._tell(pickle.loads(work))


def _is_placed(client: Any, future: Any) -> bool:
    """Return whether some worker has the errand."""
    return any(future.key in keys for keys in client.processing().values())


def _recall(client: Any, future: Any) -> None:
    """Ask the errand's worker to stop, and give it time to hand back its work."""
    if not _is_placed(client, future):
        return
    asked = connection.dask().Event(future.key, client)
    asked.set()
    try:
        with contextlib.suppress(TimeoutError):
            future.exception(timeout=GRACE)
    finally:
        asked.clear()
