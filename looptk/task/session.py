"""What the tasks of one command share, whether a person or the loop started it."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from looptk.process.supervisor import Supervisor
from looptk.project import journal
from looptk.project.costs import Ledger
from looptk.project.project import Project
from looptk.project.run_lock import Event, Observer
from looptk.referee.pool import GATES, CheckoutPool
from looptk.task.pauses import AgentPauses
from looptk.task.suite_runs import SuiteRuns
from looptk.trunk.bypass import TrunkWatch

_logger = logging.getLogger(__name__)


class Turn:
    """Held for a landing, and for any commit beyond the state files, which would void its tests."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next_in_line = threading.Lock()

    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        with self._next_in_line:  # so that a busy queue cannot keep ahead of one who waits
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()


@dataclass(frozen=True)
class Session:
    """A bundle of parts. A function that needs only one or two of them takes those."""

    project: Project
    observe: Observer
    cancel: threading.Event
    trunk: TrunkWatch
    pool: CheckoutPool
    suites: SuiteRuns
    pauses: AgentPauses
    ledger: Ledger = field(default_factory=Ledger)
    turn: Turn = field(default_factory=Turn)
    notes: list[str] = field(default_factory=list)
    """Warnings that the run's report repeats."""

    def note(self, text: str) -> None:
        """Warn of something now, and again in the report."""
        if text not in self.notes:
            self.notes.append(text)
            self.project.warn(text)


def open_session(
    project: Project, observe: Observer, cancel: threading.Event | None = None
) -> Session:
    """Put a session together. Setting `cancel` ends whatever it has under way."""
    cancel = cancel or threading.Event()

    def log_and_observe(event: Event) -> None:
        if event.text:
            _logger.info("%s: %s", event.task or "run", event.text)
        observe(event)

    pool = pool_of(project)
    gate_supervisor = supervisor_for(project, journal.GATE_OUTPUT, cancel)
    return Session(
        project=project,
        observe=log_and_observe,
        cancel=cancel,
        trunk=TrunkWatch(project),
        pool=pool,
        suites=SuiteRuns(project, pool, gate_supervisor, log_and_observe),
        pauses=AgentPauses(cancel),
    )


def pool_of(project: Project) -> CheckoutPool:
    """Return the pool of the gates' checkouts."""
    folder = project.checkouts_folder / GATES
    return CheckoutPool(project.lender(), folder, project.runtime / "locks")


def supervisor_for(project: Project, key: str, cancel: threading.Event) -> Supervisor:
    """Return a supervisor that keeps its commands' output under this key."""
    output = journal.output_file(project.runtime, key)
    return Supervisor(cancel, output, project.runtime / "marks", project.secrets.all)
