"""Runs the tests and the gates on a commit, in a clean checkout that nobody else writes to."""

import dataclasses
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.config import Config, Suite
from looptk.git import changes
from looptk.git.checkouts import Checkout
from looptk.process.command import Command, shell
from looptk.process.supervisor import NOT_RUNNABLE, Ending, Finished, Supervisor
from looptk.referee import links, preparation
from looptk.referee.gates import registry as gates
from looptk.referee.gates.protocol import GateRequest
from looptk.referee.gates.registry import ConfiguredGate
from looptk.referee.links import Link, exact_name
from looptk.referee.pool import CheckoutPool
from looptk.referee.results import (
    CaseOutcome,
    CaseResult,
    Fault,
    GateFailure,
    Observed,
    RedExit,
    RunFault,
    SuiteResult,
    SuiteRun,
)
from looptk.referee.runners import narrowing, planting
from looptk.referee.runners.faults import Unusable
from looptk.referee.runners.protocol import Selection, Trial
from looptk.referee.runners.registry import RUNNERS, command_of
from looptk.text import clip, to_bytes

if TYPE_CHECKING:
    from looptk.referee.checks.work import Subject

_SHORTEST_GATE_TIMEOUT = 600
_SHORTEST_MUTANT_TIMEOUT = 20
_MOST_TESTS_RUN_AGAIN = 50


@dataclass(frozen=True)
class SuiteRequest:
    """What to test. It names commits and holds no state, so it can be carried out anywhere."""

    commit: str
    config: Config
    only: tuple[Link, ...] | None = None
    """Run these tests and no gate."""
    gates: bool = True
    parent: str | None = None
    """For a landing: the commit of trunk under it."""
    closing: tuple[Link, ...] = ()
    """For a landing: the tests of the rows that it closes."""
    lane: int = 1
    borrowed: tuple[str, ...] = ()
    """Ignored files of home to copy in for this run alone, to learn what the tests need."""

    subject: "Subject | None" = None
    """With `only` and `parent`: if those tests do not fail, put the change before the checks."""

    cases: tuple[CaseResult, ...] = ()
    """With `only`: those tests as an earlier run saw them, for a runner that would else run all."""
    may_blame: bool = False
    """With `cases`: a failure will count, so skip a suite whose command cannot be kept to."""
    stop_at: tuple[tuple[str, str], ...] = ()
    """The file and name of each test whose failure may end the run, with a fault."""

    @property
    def runs_gates(self) -> bool:
        return self.gates and self.only is None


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
            env["LOOPTK_LANE"] = str(request.lane)
            preparation.copy(request.borrowed, self.pool.home, checkout.path)
            execution = _Execution(request, self.pool, checkout, env, supervisor)
            seen = execution.run_suites()
            if request.subject:
                return execution.run_checks(request.subject, seen)
            if seen.faults or not request.runs_gates:
                return seen
            if seen.rewritten:
                checkout.switch(request.commit)
            return execution.run_gates(configured, seen)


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
        red_exits = []
        observed = Observed()
        started = time.monotonic()
        for number, suite in enumerate(self.request.config.tests):
            if self.request.may_blame and not self._narrows_faithfully(suite):
                continue
            reported = self._run_suite(self._narrowed(number, suite))
            results += [dataclasses.replace(result, suite=number) for result in reported.results]
            observed = observed.joined(reported.observed)
            if reported.fault:
                faults.append(reported.fault)
            elif reported.complaint and self.request.only is None:  # a part may miss a threshold
                red_exits.append(RedExit(number, command_of(suite), self._said(reported.complaint)))
        return SuiteRun(
            results=tuple(results),
            faults=tuple(faults),
            rewritten=tuple(changes.unstaged(self.checkout.path)),
            red_exits=tuple(red_exits),
            observed=observed,
            seconds=time.monotonic() - started,
        )

    def _narrows_faithfully(self, suite: Suite) -> bool:
        return narrowing.leaves_out_only_tests(suite, command_of(suite), self.checkout.path)

    def _narrowed(self, number: int, suite: Suite) -> Suite:
        own = [each for each in self.request.cases if each.suite == number]
        if not own:
            return suite
        command = narrowing.command_for(own, suite, command_of(suite), self.checkout.path)
        return dataclasses.replace(suite, command=command or suite.command)

    def _said(self, output: str) -> str:
        """Return output as it would read in any other checkout."""
        return output.replace(f"{self.checkout.path}/", "")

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
        command = preparation.with_homes_tools(command_of(suite), cwd, home / suite.cwd)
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
                trial = Trial(suite, command, root, Path(scratch), home, selection, run)
                return runner.run(trial._replace(stop_at=self.request.stop_at))
            except Unusable as unusable:
                return SuiteResult(fault=unusable.fault)

    def run_checks(self, subject: "Subject", seen: SuiteRun) -> SuiteRun:
        """Return `seen` with what the checks say added."""
        from looptk.referee.checks import sequence  # late: trunk is tested without them

        config = self.request.config
        answers = [links.answer(link, seen, config.tests) for link in self.request.only or ()]
        linked = [result for answer in answers for result in answer.results]
        if seen.faults or any(each.outcome is CaseOutcome.FAILED for each in linked):
            return seen
        if seen.rewritten:
            self.checkout.switch(self.request.commit)
        passed = [each for each in linked if each.outcome is CaseOutcome.PASSED]
        patience = _SHORTEST_MUTANT_TIMEOUT + 3 * seen.seconds
        work = sequence.work_for(
            self._gate_request(self.request.only or ()),
            dataclasses.replace(subject, python=seen.observed.python or subject.python),
            config,
            self.pool.repository,
            seen,
            partial(self._still_pass, passed, patience),
        )
        result = sequence.judge(work)
        failed = [GateFailure("checks", "", tuple(result.objections))] if result.objections else []
        return dataclasses.replace(seen, failed_gates=tuple(failed), doubts=tuple(result.doubts))

    def _still_pass(
        self, tests: Sequence[CaseResult], timeout: float, texts: Mapping[str, str]
    ) -> bool:
        """Return whether these tests are seen to pass with other texts in place of some files."""
        if not tests or len({each.family_key for each in tests}) > _MOST_TESTS_RUN_AGAIN:
            return False
        root = self.checkout.path
        files = {root / path: to_bytes(text) for path, text in texts.items()}
        # Python would take the compiled file of one text for another of the same size and age.
        execution = dataclasses.replace(self, env={**self.env, "PYTHONDONTWRITEBYTECODE": "1"})
        with planting.replaced(files):
            for number, suite in enumerate(self.request.config.tests):
                own = [each for each in tests if each.suite == number]
                if not own:
                    continue
                command = narrowing.command_for(own, suite, command_of(suite), root)
                if not command:
                    return False
                alone = dataclasses.replace(suite, command=command, timeout=timeout)
                reported = execution._run_suite(alone)
                passed = [each for each in reported.results if each.outcome is CaseOutcome.PASSED]
                if reported.fault or not {each.id for each in own} <= {each.id for each in passed}:
                    return False
        return True

    def run_gates(self, configured: Sequence[ConfiguredGate], seen: SuiteRun) -> SuiteRun:
        """Return `seen` with what these gates say added."""
        request = self._gate_request(self.request.closing)
        failed = list(seen.failed_gates)
        doubts = list(seen.doubts)
        for each in configured:
            result = each.gate.judge(dataclasses.replace(request, options=each.options))
            if result.objections:
                objections = tuple(
                    dataclasses.replace(objection, detail=self._said(objection.detail))
                    for objection in result.objections
                )
                failed.append(GateFailure(each.name, each.command, objections))
            doubts += result.doubts
        return dataclasses.replace(seen, failed_gates=tuple(failed), doubts=tuple(doubts))

    def _gate_request(self, closing: tuple[Link, ...]) -> GateRequest:
        objects = self.pool.repository.objects
        candidate = self.request.commit
        base = self.request.parent or candidate
        return GateRequest(
            base=base,
            candidate=candidate,
            changes=tuple(objects.changes(base, candidate)),
            links=closing,
            checkout=self.checkout.path,
            read=objects.read,
            shell=self._gate_shell,
        )

    def _gate_shell(self, line: str) -> Finished:
        root = self.checkout.path
        timeout = gate_timeout(self.request.config)
        line = preparation.with_homes_tools(line, root, self.pool.home)
        return self.supervisor.run(Command(shell(line), root, self.env, timeout))


def gate_timeout(config: Config) -> float:
    """Return the seconds that one gate or hook may take."""
    return max(_SHORTEST_GATE_TIMEOUT, *(suite.timeout for suite in config.tests))


def _selection(links: Sequence[Link], suite: Suite) -> Selection:
    """Return the files and names that these links mean within one suite."""
    parts = [part for link in links for part in link.parts or (link,) if part.places(suite)]
    files = tuple(place for part in parts for place in part.places(suite))
    names = tuple(name for part in parts for name in part.names)
    if not all(part.names for part in parts) or any(map(exact_name, names)):
        return Selection(files, ())  # a link asks for a whole file, or in words that no runner has
    return Selection(files, names)


def _require_usable(finished: Finished, command: str, timeout: float) -> None:
    output = clip(finished.output.strip(), 1000)
    if finished.ending is Ending.TIMEOUT:
        text = f"`{command}` did not end within {timeout:g} s.\n{output}"
        raise Unusable(Fault(RunFault.TIMEOUT, text.strip()))
    if finished.status in NOT_RUNNABLE:
        raise Unusable(Fault(RunFault.NO_COMMAND, f"`{command}` cannot be run: {output}"))
