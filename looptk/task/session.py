"""What every step needs, whether a person or the loop calls it."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

from looptk.config import FILE
from looptk.errors import FileError
from looptk.process.supervisor import Supervisor
from looptk.project.costs import Spend
from looptk.project.project import Project
from looptk.project.run_lock import Event
from looptk.referee import verify
from looptk.referee.baselines import Baselines
from looptk.referee.executor import SuiteExecutor, SuiteRequest
from looptk.referee.results import CaseResult, RunFault, SuiteRun
from looptk.trunk import bypass
from looptk.trunk.view import Trunk


class Session:
    def __init__(
        self,
        project: Project,
        observe: Callable[[Event], None],
        cancel: threading.Event | None = None,
    ) -> None:
        self.project = project
        self.observe = observe
        self.cancel = cancel or threading.Event()
        self.stopping = threading.Event()
        """The run has met a stop, and waits only for work that is under way."""
        self.objects = project.repository.objects
        self.baselines = Baselines(project.runtime / "baselines")
        self.bench = SuiteExecutor(
            project.repository,
            project.home,
            project.folder / "gates",
            project.runtime / "locks",
            project.locked,
        )
        self._trunk: Trunk | None = None
        self.spends: list[Spend] = []
        self.spent_before = 0.0
        """By a run that this one carries on from."""
        self.warnings: list[str] = []
        self.pauses: dict[str, tuple[float, str]] = {}
        """For each agent that has met a limit or an outage: until when, and why."""
        self.watching: dict[str, str] = {}
        self.flaky: dict[str, CaseResult] = {}
        """Tests seen to fail and then pass, which the next landing records."""
        self._slots: dict[int, threading.Semaphore] = {}
        self._turn, self._turnstile = threading.Lock(), threading.Lock()
        self._baselining = threading.Lock()

    def trunk(self) -> Trunk:
        """Trunk as it is now, less anything that an agent has put there."""
        while not self._trunk or self._trunk.commit != self.project.tip():
            tip = self.project.tip()
            clean = self._trunk and self._trunk.commit
            # A commit of looptk's own on a clean trunk needs no look, which would cost one for each lane.
            if self.project.last_move != (clean, tip):
                bypass.undo(self.project, dict(self.watching))
            self._trunk = Trunk(self.project, tip)
        return self._trunk

    @property
    def spent(self) -> float:
        return self.spent_before + sum(spend.usage.cost or 0 for spend in self.spends)

    def warn(self, text: str) -> None:
        """Say it now, and again in the report."""
        if text not in self.warnings:
            self.warnings.append(text)
            self.project.warn(text)

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Held for a landing, and for any other commit beyond the state files, which would void the landing's tests."""
        with (
            self._turnstile
        ):  # so that a busy queue cannot take the next turn ahead of one who waits
            self._turn.acquire()
        try:
            yield
        finally:
            self._turn.release()

    def supervisor(self, log: str) -> Supervisor:
        runtime = self.project.runtime
        return Supervisor(self.cancel, runtime / "logs" / f"{log}.log", runtime / "marks")

    def examine(self, order: SuiteRequest) -> SuiteRun:
        if order.config.cluster:
            from looptk.cluster import coordinator

            return coordinator.examine(self.project, order, self.supervisor("_gate"))
        most = order.config.limits.test_runs or _cores()
        with self._slots.setdefault(most, threading.Semaphore(most)):
            return self.bench.examine(order, self.supervisor("_gate"))

    def examine_trunk(self, order: SuiteRequest) -> SuiteRun:
        """Like `examine`, but on trunk a command that is missing or hangs is a mistake in the set-up."""
        seen = self.examine(order)
        for fault in seen.faults:
            if fault.kind in _SET_UP:
                problem, _, output = fault.text.partition("\n")
                key, advice = _SET_UP[fault.kind]
                problem = f"on trunk, {problem.rstrip('.')}. {advice}\n{output}".strip()
                raise FileError(FILE, self.trunk().line_of("tests", key), problem)
        return seen

    def rerun(self, order: SuiteRequest, first: SuiteRun, failures: list[CaseResult]) -> SuiteRun:
        """Give failing tests one more chance. The whole suite runs, since a failure may depend on the tests before it."""
        if first.faults or not any(result.name and result in first.results for result in failures):
            return first
        seen, flaky = verify.with_rerun(first, self.examine(replace(order, gates=False)), failures)
        self.flaky.update((result.id, result) for result in flaky)
        return seen

    def baseline(self, trunk: Trunk, afresh: bool = False) -> SuiteRun:
        """The whole suite and the gates on trunk, from the cache unless that would call trunk red."""
        if not afresh and (seen := self.baselines.witnessed(trunk.code)):
            return seen
        with self._baselining:
            if not afresh:
                if seen := self.baselines.witnessed(trunk.code):
                    return seen
                if (seen := self.baselines.recalled(trunk.code)) and not trunk.bar().why_red(seen):
                    return seen
            self.observe(Event("", f"testing {self.project.trunk}", "baseline"))
            try:
                seen = self.examine_trunk(SuiteRequest(trunk.commit, trunk.config))
                seen = self.rerun(
                    SuiteRequest(trunk.commit, trunk.config), seen, trunk.bar().unexpected(seen)
                )
            finally:
                self.observe(Event("", "", ""))
            self.baselines.store(trunk.code, seen)
            return seen


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_SET_UP = {
    RunFault.NO_COMMAND: ("command", "Set `tests.command` to what runs your suite, and commit it."),
    RunFault.TIMEOUT: ("timeout", "Mend the test that hangs, or raise `tests.timeout`."),
    RunFault.WRONG_CODE: (
        "command",
        "Commit that file, or uninstall the copy that hides the repository's own.",
    ),
}
