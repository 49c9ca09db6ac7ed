"""How much longer a run may go on. An unattended run keeps its tally in a ref, so that a restart resets no limit."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from looptk.errors import LooptkError
from looptk.project import run_lock as running
from looptk.project import stops
from looptk.project.project import REFS
from looptk.project.stops import Reason, Stop
from looptk.task.session import Session

_REF = f"{REFS}tally"


@dataclass(frozen=True)
class Tally:
    landed: int = 0
    cost: float = 0
    seconds: float = 0


class RunLimits:
    def __init__(self, session: Session, unattended: bool, landed: Callable[[], int]) -> None:
        self._session, self._unattended, self._landed = session, unattended, landed
        stored = session.objects.stored(_REF) if unattended else None
        self._before = self._stored = Tally(**json.loads(stored)) if stored else Tally()
        self._began = time.monotonic()
        session.spent_before = self._before.cost
        self.halt: Stop | None = None
        """Why the session was cancelled, if that was not by a signal."""

    @property
    def used(self) -> Tally:
        return Tally(
            self._before.landed + self._landed(),
            self._session.spent,
            self._before.seconds + time.monotonic() - self._began,
        )

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        """Cancel whatever is under way when a person runs `stop`, or the run's time is up."""
        project = self._session.project
        over, limit = threading.Event(), project.config().limits.time

        def listen() -> None:
            while not self.halt and not over.wait(0.1):
                now, then = self.used, self._stored
                if (now.landed, now.cost) != (
                    then.landed,
                    then.cost,
                ) or now.seconds > then.seconds + 60:
                    self.keep()
                if running.take_stop_request(project):
                    self.halt = stops.requested()
                elif limit is not None and now.seconds > limit:
                    self.halt = Stop(
                        Reason.BUDGET,
                        f"the run has used its {limit:g} s (limits.time)",
                        "For as long again, run: looptk run",
                    )
            if self.halt:
                self._session.cancel.set()

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield
        finally:
            over.set()
            listener.join()

    def keep(self) -> None:
        self._stored = self.used
        if self._unattended:
            with contextlib.suppress(LooptkError, OSError):
                blob = self._session.objects.write(json.dumps(asdict(self._stored)).encode())
                self._session.project.repository.set_refs({_REF: blob.oid})

    def forget(self) -> None:
        if self._session.objects.ref(_REF):
            self._session.project.repository.set_refs({_REF: None})
