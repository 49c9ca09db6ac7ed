"""How much longer a run may go on.

An unattended run keeps its tally in a ref, so that a restart resets no limit.
"""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from looptk.errors import LooptkError
from looptk.project import run_lock, stops
from looptk.project.names import TALLY
from looptk.project.stops import Reason, Stop
from looptk.task.session import Session

_LOOK_EVERY = 0.1
_SAVE_EVERY = 60


@dataclass(frozen=True)
class Tally:
    """The fields' names are a stored format."""

    landed: int = 0
    cost: float = 0
    seconds: float = 0


class RunLimits:
    def __init__(self, session: Session, unattended: bool, landed: Callable[[], int]) -> None:
        """`landed` counts this run's landings so far."""
        self.exceeded: Stop | None = None
        """Why the session was cancelled, if that was not by a signal."""
        self._project = session.project
        self._ledger = session.ledger
        self._cancel = session.cancel
        self._unattended = unattended
        self._landed = landed
        self._began = time.monotonic()
        self._inherited = self._load() if unattended else Tally()
        self._saved = self._inherited
        self._ledger.carried_over = self._inherited.cost

    @property
    def used(self) -> Tally:
        return Tally(
            landed=self._inherited.landed + self._landed(),
            cost=self._ledger.cost,
            seconds=self._inherited.seconds + time.monotonic() - self._began,
        )

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        """Cancel whatever is under way when a person runs `stop`, or the run's time is up."""
        is_over = threading.Event()
        time_limit = self._project.trunk_config().limits.time
        watcher = threading.Thread(target=self._watch, args=(is_over, time_limit), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            is_over.set()
            watcher.join()

    def _watch(self, is_over: threading.Event, time_limit: float | None) -> None:
        while not is_over.wait(_LOOK_EVERY):
            if self._is_worth_saving():
                self._save()
            self.exceeded = self._reason_to_cancel(time_limit)
            if self.exceeded:
                self._cancel.set()
                return

    def _reason_to_cancel(self, time_limit: float | None) -> Stop | None:
        if run_lock.take_stop_request(self._project.runtime):
            return stops.requested()
        if time_limit is not None and self.used.seconds > time_limit:
            why = f"the run has used its {time_limit:g} s (limits.time)"
            return Stop(Reason.BUDGET, why, "For as long again, run: looptk run")
        return None

    def settle(self, stop: Stop) -> None:
        """Keep the tally if the run was only cut short. After any other stop it starts afresh."""
        was_interrupted = stop.reason is Reason.CANCELLED and not stop.noted
        repository = self._project.repository
        if stop.retry or was_interrupted:
            self._save()
        elif repository.objects.ref(TALLY):
            repository.set_refs({TALLY: None})

    def _load(self) -> Tally:
        stored = self._project.repository.objects.stored(TALLY)
        return Tally(**json.loads(stored or b"{}"))

    def _is_worth_saving(self) -> bool:
        used = self.used
        saved = self._saved
        has_changed = used.landed != saved.landed or used.cost != saved.cost
        return has_changed or used.seconds > saved.seconds + _SAVE_EVERY

    def _save(self) -> None:
        self._saved = self.used
        if not self._unattended:
            return
        repository = self._project.repository
        with contextlib.suppress(LooptkError, OSError):
            blob = repository.objects.write(json.dumps(asdict(self._saved)).encode())
            repository.set_refs({TALLY: blob.oid})
