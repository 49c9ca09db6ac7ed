"""Runs the suite for a session: here or on the cluster, again for a flaky test, once for trunk."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace

from looptk.config import FILE
from looptk.errors import FileError
from looptk.masking import Mask
from looptk.process.supervisor import Supervisor
from looptk.project.project import Project
from looptk.project.run_lock import Event, Observer
from looptk.referee import verify
from looptk.referee.baselines import Baselines
from looptk.referee.executor import SuiteExecutor, SuiteRequest
from looptk.referee.pool import CheckoutPool
from looptk.referee.results import CaseResult, Observed, RunFault, SuiteRun, worst_of_each
from looptk.task.countdown import countdown
from looptk.task.overlap import Overlap
from looptk.trunk.view import Trunk

IsRed = Callable[[SuiteRun], object]

# On trunk these are mistakes in the set-up. Each has the setting to look at, and advice.
_SET_UP_FAULTS = {
    RunFault.NO_COMMAND: ("command", "Set `tests.command` to what runs your suite, and commit it."),
    RunFault.TIMEOUT: ("timeout", "Fix the test that hangs, or raise `tests.timeout`."),
    RunFault.TOO_LARGE: ("command", "Have the tests print less, or split the suite."),
    RunFault.WRONG_CODE: (
        "command",
        "Commit that file, or uninstall the copy that hides the repository's own.",
    ),
}


def baselines_of(project: Project) -> Baselines:
    return Baselines(project.runtime / "baselines")


class SuiteRuns:
    def __init__(
        self, project: Project, pool: CheckoutPool, supervisor: Supervisor, observe: Observer
    ) -> None:
        self.baselines = baselines_of(project)
        self.flaky: dict[str, CaseResult] = {}
        """Tests seen to fail and then pass, which the next landing records."""
        self.observed = Observed()
        """What the latest runs of linked tests have read."""
        self.while_trunk_is_tested: Callable[[], None] = lambda: None
        """Brief work for the time in which looptk would only wait."""
        self._branch = project.trunk
        self._warn = project.warn
        self._executor = SuiteExecutor(pool)
        self._supervisor = supervisor
        self._observe = observe
        self._slots: dict[int, threading.Semaphore] = {}
        self._overlap = Overlap()
        self._baseline_lock = threading.Lock()

    def run(
        self, request: SuiteRequest, is_red: IsRed | None = None, like: SuiteRun = SuiteRun()
    ) -> SuiteRun:
        """Carry a request out, within `limits.test_runs`.

        A run that `is_red` beside another is made again alone: the two may have shared a port.
        `like` is an earlier run of the same tests, which tells how long this one will take.
        """
        with self._overlap.beside_others() as turn, countdown(self._observe, like.seconds):
            seen = _masked(self._run(request), self._supervisor.mask())
        if not (turn.had_company and is_red and is_red(seen)):
            return seen
        self._observe(Event("", "tests failed beside another lane's: running them alone", None))
        with self._overlap.alone():
            return _masked(self._run(request), self._supervisor.mask())

    def _run(self, request: SuiteRequest) -> SuiteRun:
        if request.config.cluster:
            from looptk.cluster import coordinator  # late: few runs need it

            seen = coordinator.send(self._branch, request, self._supervisor, self._warn)
            assert isinstance(seen, SuiteRun)
            return seen
        most = request.config.limits.test_runs or _cores()
        slot = self._slots.setdefault(most, threading.Semaphore(most))
        with slot, self._supervisor.primed() as supervisor:
            if request.runs_gates and not request.parent:
                supervisor = replace(supervisor, meanwhile=self.while_trunk_is_tested)
            return self._executor.execute(request, supervisor)

    def seen_so_far(self, trunk: Trunk) -> list[SuiteRun]:
        """Return what is known of which files trunk's tests are in and use. No test is run."""
        baselines = self.baselines
        known = baselines.from_this_process(trunk.code) or baselines.from_disk(trunk.code)
        return [known or SuiteRun(), SuiteRun(observed=self.observed)]

    def run_on_trunk(self, trunk: Trunk, request: SuiteRequest) -> SuiteRun:
        """Like `run`, but a command that is missing or hangs is an error in the configuration."""
        seen = self.run(request, is_red=trunk.bar().why_red)
        for fault in seen.faults:
            if fault.kind in _SET_UP_FAULTS:
                setting, advice = _SET_UP_FAULTS[fault.kind]
                problem, _, output = fault.text.partition("\n")
                message = f"on trunk, {problem.rstrip('.')}. {advice}\n{output}"
                raise FileError(FILE, trunk.line_of("tests", 0, setting), message.strip())
        for gate in seen.failed_gates:
            if gate.missing_program:
                message = (
                    f"on trunk, the {gate.name} gate cannot be run: {gate.missing_program}. "
                    "Install it, or fix the gate and commit it."
                )
                raise FileError(FILE, trunk.line_of("gates", gate.name), message)
        return seen

    def rerun(self, request: SuiteRequest, first: SuiteRun, failures: list[CaseResult]) -> SuiteRun:
        """Give failed tests one more chance, and return `first` with the flaky ones forgiven."""
        a_test_failed = any(result.name and result in first.results for result in failures)
        if first.faults or not a_test_failed:
            return first
        # The whole suite, since a failure may depend on the tests before it.
        second = self.run(replace(request, gates=False))
        seen, flaky = verify.with_rerun(first, second, failures)
        self.flaky.update({result.id: result for result in flaky})
        return seen

    def baseline(self, trunk: Trunk) -> SuiteRun:
        """Return the results of the suite and the gates on trunk, cached unless they are red."""
        witnessed = self.baselines.from_this_process(trunk.code)
        if witnessed:
            return witnessed
        recalled = self.baselines.from_disk(trunk.code)
        if recalled and not trunk.bar().why_red(recalled):
            return recalled
        return self.fresh_baseline(trunk)

    def fresh_baseline(self, trunk: Trunk) -> SuiteRun:
        """Return results on trunk that this process has seen for itself."""
        with self._baseline_lock:  # lanes that want the same run wait for one
            return self.baselines.from_this_process(trunk.code) or self._test(trunk)

    def _test(self, trunk: Trunk) -> SuiteRun:
        request = SuiteRequest(trunk.commit, trunk.config)
        self._observe(Event("", f"testing {trunk.name}", "baseline"))
        try:
            with countdown(self._observe, self.baselines.latest_seconds()):
                seen = self.run_on_trunk(trunk, request)
            seen = self.rerun(request, seen, trunk.bar().unexpected(seen))
        finally:
            self._observe(Event("", "", ""))
        self.baselines.store(trunk.code, seen)
        return seen


def _masked(seen: SuiteRun, mask: Mask) -> SuiteRun:
    """Hide secrets in what the tests said, and in their parameters. Links need the names whole."""
    if not mask:
        return seen
    results = []
    for result in seen.results:
        function, bracket, parameters = result.name.partition("[")
        name = function + bracket + mask.text(parameters)
        if result.family == result.name:  # such as a title, in which a bracket is only text
            name = result.name
        results.append(replace(result, name=name, detail=mask.text(result.detail)))
    return replace(
        seen,
        results=worst_of_each(results),
        faults=mask.within(seen.faults),
        failed_gates=mask.within(seen.failed_gates),
        doubts=mask.within(seen.doubts),
        red_exits=mask.within(seen.red_exits),
    )


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
