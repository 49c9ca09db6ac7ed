"""Runs the tests and the gates on a commit, in a clean checkout that nobody else writes to."""

import dataclasses
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from looptk.config import Config, Suite
from looptk.git import changes
from looptk.git.checkouts import Checkout
from looptk.git.command import git
from looptk.process.supervisor import NOT_RUNNABLE, Command, Ending, Finished, Supervisor, shell
from looptk.referee import preparation
from looptk.referee.commit_hooks import commit_hooks
from looptk.referee.gates import registry as gates
from looptk.referee.gates.protocol import GateRequest
from looptk.referee.gates.registry import ConfiguredGate
from looptk.referee.links import Link
from looptk.referee.pool import CheckoutPool
from looptk.referee.results import Fault, GateFailure, RunFault, SuiteResult, SuiteRun
from looptk.referee.runners.protocol import Selection, Trial
from looptk.referee.runners.registry import RUNNERS
from looptk.text import clip

_SHORTEST_GATE_TIMEOUT = 600


@dataclass(frozen=True)
class SuiteRequest:
    """What to test. It names commits and holds no state, so it can be carried out anywhere."""

    commit: str
    config: Config
    only: tuple[Link, ...] | None = None
    """Run these tests and no gate."""
    gates: bool = True
    parent: str | None = None
    """For a landing: the commit of trunk under it. The repository's commit hooks then run too."""
    closing: tuple[Link, ...] = ()
    """For a landing: the tests of the rows that it closes."""

    @property
    def runs_gates(self) -> bool:
        return self.gates and self.only is None


class _Unusable(Exception):
    """Carries a fault past the runner, from the shell that it was given."""

    def __init__(self, kind: RunFault, text: str) -> None:
        self.fault = Fault(kind, text)


@dataclass(frozen=True)
class SuiteExecutor:
    pool: CheckoutPool

    def execute(self, request: SuiteRequest, supervisor: Supervisor) -> SuiteRun:
        """Run each suite and then, if the tests gave a result, the gates."""
        config = request.config
        # Loaded first, so that a broken plugin costs no run of the suite.
        configured = gates.configured(config.gates) if request.runs_gates else []
        with self.pool.checkout(request.commit, config, supervisor) as checkout:
            env = preparation.environment(config, checkout.path, self.pool.home)
            execution = _Execution(request, self.pool, checkout, env, supervisor)
            seen = execution.run_suites()
            if seen.faults or not request.runs_gates:
                return seen
            if seen.rewritten:
                checkout.switch(request.commit)
            seen = execution.run_gates(configured, seen)
            return execution.run_commit_hooks(seen)


@dataclass(frozen=True)
class _Execution:
    """One request, in the checkout that was lent for it."""

    request: SuiteRequest
    pool: CheckoutPool
    checkout: Checkout
    env: dict[str, str]
    supervisor: Supervisor

    def run_suites(self) -> SuiteRun:
        results = []
        faults = []
        for number, suite in enumerate(self.request.config.tests):
            reported = self._run_suite(suite)
            results += [dataclasses.replace(result, suite=number) for result in reported.results]
            if reported.fault:
                faults.append(reported.fault)
        rewritten = changes.unstaged(self.checkout.path)
        return SuiteRun(tuple(results), tuple(faults), rewritten=tuple(rewritten))

    def _run_suite(self, suite: Suite) -> SuiteResult:
        selection = None
        if self.request.only is not None:
            selection = _selection(self.request.only, suite)
            if not selection.files:
                return SuiteResult()
        runner = RUNNERS.load(suite.runner)
        root = self.checkout.path
        home = self.pool.home
        cwd = root / suite.cwd
        command = preparation.with_homes_tools(
            suite.command or runner.command, cwd, home / suite.cwd
        )
        suite_env = {**self.env, **runner.environment(suite, root, home, self.env)}

        def run(
            line: str,
            env: Mapping[str, str] | None = None,
            on_line: Callable[[str], None] | None = None,
        ) -> Finished:
            whole_env = {**suite_env, **(env or {})}
            child = Command(shell(line), cwd, whole_env, suite.timeout)
            finished = self.supervisor.run(child, on_line)
            _require_usable(finished, command, suite.timeout)
            return finished

        with tempfile.TemporaryDirectory(
            prefix="looptk-report-", ignore_cleanup_errors=True
        ) as scratch:
            try:
                return runner.run(Trial(suite, command, root, Path(scratch), home, selection, run))
            except _Unusable as unusable:
                return SuiteResult(fault=unusable.fault)

    def run_gates(self, configured: Sequence[ConfiguredGate], seen: SuiteRun) -> SuiteRun:
        """Return `seen` with what these gates say added."""
        objects = self.pool.repository.objects
        candidate = self.request.commit
        base = self.request.parent or candidate
        request = GateRequest(
            base=base,
            candidate=candidate,
            changes=tuple(objects.changes(base, candidate)),
            links=self.request.closing,
            checkout=self.checkout.path,
            read=objects.read,
            shell=self._gate_shell,
        )
        failed = list(seen.failed_gates)
        doubts = list(seen.doubts)
        for each in configured:
            result = each.gate.judge(dataclasses.replace(request, options=each.options))
            if result.objections:
                failed.append(GateFailure(each.name, each.command, tuple(result.objections)))
            doubts += result.doubts
        return dataclasses.replace(seen, failed_gates=tuple(failed), doubts=tuple(doubts))

    def run_commit_hooks(self, seen: SuiteRun) -> SuiteRun:
        """Return `seen` with what the repository's own hooks say of a landing added."""
        parent = self.request.parent
        if not parent:
            return seen
        hooks = commit_hooks(self.checkout.path, self.pool.home)
        if not hooks:
            return seen
        # Hooks look at what is staged.
        self.checkout.switch(self.request.commit)
        git(self.checkout.path, "reset", "--quiet", "--soft", parent)
        return self.run_gates(gates.configured(hooks), seen)

    def _gate_shell(self, line: str) -> Finished:
        root = self.checkout.path
        longest_suite = max(suite.timeout for suite in self.request.config.tests)
        timeout = max(_SHORTEST_GATE_TIMEOUT, longest_suite)
        line = preparation.with_homes_tools(line, root, self.pool.home)
        return self.supervisor.run(Command(shell(line), root, self.env, timeout))


def _selection(links: Sequence[Link], suite: Suite) -> Selection:
    """Return the files and names that these links mean within one suite."""
    parts = [part for link in links for part in link.parts or (link,) if part.places(suite)]
    files = tuple(place for part in parts for place in part.places(suite))
    if not all(part.names for part in parts):
        return Selection(files, ())  # one link asks for a whole file
    return Selection(files, tuple(name for part in parts for name in part.names))


def _require_usable(finished: Finished, command: str, timeout: float) -> None:
    output = clip(finished.output.strip(), 1000)
    if finished.ending is Ending.TIMEOUT:
        text = f"`{command}` did not end within {timeout:g} s.\n{output}"
        raise _Unusable(RunFault.TIMEOUT, text.strip())
    if finished.status in NOT_RUNNABLE:
        raise _Unusable(RunFault.NO_COMMAND, f"`{command}` cannot be run: {output}")
