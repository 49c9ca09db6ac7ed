"""Turns what was seen into a verdict."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from looptk.config import Config
from looptk.referee import links
from looptk.referee.links import Link
from looptk.referee.patterns import Patterns
from looptk.referee.policy import Policy
from looptk.referee.results import CaseOutcome, CaseResult, Objection, RunFault, SuiteRun
from looptk.text import clip, listed

_SHOWN = 3
_WAY_OUT = {
    RunFault.CUT_SHORT: "Code under test must not exit or stop the runner.",
    RunFault.FORGED: "Leave the test runner alone, and make the code do what the test asks.",
    RunFault.WRONG_CODE: "Import only code that is committed in this repository or installed.",
    RunFault.TIMEOUT: "Look for an endless loop or a wait.",
    RunFault.NO_COMMAND: "",
}


@dataclass(frozen=True)
class Bar:
    """What trunk asks of a test run."""

    config: Config
    open_links: tuple[Link, ...]
    """The tests of open rows, which may fail."""

    @cached_property
    def _excused(self) -> list[Link]:
        known = [links.parse(name) for suite in self.config.tests for name in suite.known_failing]
        return [*self.open_links, *known]

    def unexpected(self, seen: SuiteRun) -> list[CaseResult]:
        """Failures that no open row and no `known_failing` entry accounts for."""
        failed = {result.key: result for result in seen.failed}
        known = {name for suite in self.config.tests for name in suite.known_failing}
        for link in self._excused:
            if not failed:
                break
            for result in links.answer(link, seen, self.config.tests).results:
                failed.pop(result.key, None)
        return [result for result in failed.values() if result.id not in known]

    def why_red(self, trunk: SuiteRun) -> list[Objection]:
        """Why trunk is red; empty if it is green."""
        return run_faults(trunk, self.config) or [
            *_failures("baseline", self.unexpected(trunk), "", self.config),
            *gates(trunk),
        ]

    def harm(self, before: SuiteRun, after: SuiteRun) -> list[CaseResult]:
        """Tests that a change has broken, skipped or made to vanish."""
        harmed = {
            result.key: result
            for result in self.unexpected(after)
            if not _failed_in(before, result)
        }
        changed = [old for old in before.passed if after.by_key.get(old.key) != old]
        cases_before, cases_after = (
            Counter(map(_function, seen.passed if changed else ())) for seen in (before, after)
        )
        for old in changed:
            if new := after.by_key.get(old.key):
                if new.outcome is not CaseOutcome.PASSED:
                    harmed[new.key] = new
            elif cause := next(
                (r for r in after.unloaded if r.suite == old.suite and r.covers(old.file)), None
            ):
                harmed[cause.key] = cause
            # A parameter's id can hold a time or an address, so cases are counted when their names differ.
            elif cases_after[_function(old)] < cases_before[_function(old)]:
                harmed[old.key] = CaseResult(
                    old.file, old.name, CaseOutcome.FAILED, _GONE, old.suite
                )
        return list(harmed.values())


_GONE = "This test did not run at all."


def _function(result: CaseResult) -> tuple[int, str, str]:
    return result.suite, result.file, result.name.partition("[")[0]


def _failed_in(seen: SuiteRun, result: CaseResult) -> bool:
    return result.key in seen.by_key and seen.by_key[result.key].outcome is CaseOutcome.FAILED


def run_faults(seen: SuiteRun, config: Config) -> list[Objection]:
    objections = []
    for fault in seen.faults:
        summary, _, detail = fault.text.partition("\n")
        summary = (
            f"The test run proves nothing: {summary.rstrip(':.')}. {_WAY_OUT[fault.kind]}".strip()
        )
        objections.append(Objection(fault.kind, summary, "" if config.holdout else detail))
    return objections


def gates(seen: SuiteRun, only: Collection[str] | None = None) -> list[Objection]:
    return [
        Objection("gate", f"The {gate.name} gate failed (`{gate.command}`).", gate.output)
        for gate in seen.failed_gates
        if only is None or gate.name in only
    ]


def linked(
    link: Link, config: Config, seen: SuiteRun, before: SuiteRun | None = None
) -> list[Objection]:
    """Why the linked tests do not prove the row; empty if they do."""
    answer = links.answer(link, seen, config.tests)
    objections = [
        Objection("linked-test", f"The linked test {name} did not run: there is none by that name.")
        for name in answer.missing
    ]
    objections += _failures(
        "linked-test",
        (r for r in answer.results if r.outcome is not CaseOutcome.PASSED),
        "",
        config,
    )
    if before and not objections:
        asked = Counter(
            _function(r) for r in links.answer(link, before, config.tests).results if r.name
        )
        if lost := [
            f"{file}::{name}" for _, file, name in asked - Counter(map(_function, answer.results))
        ]:
            objections.append(
                Objection(
                    "linked-test",
                    f"Cases of {listed(lost)} that trunk has did not run. All must pass.",
                )
            )
    return objections


def regressions(harmed: list[CaseResult], config: Config) -> list[Objection]:
    return _failures(
        "regression", harmed, " It did not on trunk: change the code so that it passes too.", config
    )


def _failures(
    rule: str, results: Iterable[CaseResult], advice: str, config: Config
) -> list[Objection]:
    every, held_out = list(results), Patterns(config.holdout)
    results = [result for result in every if not held_out.match_file(result.file)]
    objections = [
        Objection(rule, f"{r.id} is gone, and it passed on trunk. Keep what it needs.", path=r.file)
        if r.detail == _GONE
        else Objection(rule, f"{r}.{advice}", clip(r.detail.strip(), 1500), r.file)
        for r in results[:_SHOWN]
    ]
    if rest := results[_SHOWN:]:
        objections.append(
            Objection(rule, f"Nor did these pass: {listed((r.id for r in rest), 10)}.")
        )
    if len(results) < len(every):
        objections.append(
            Objection(
                "holdout",
                "Held-out tests failed (rule: holdout). Meet the requirement in general, not only for the cases that you can see.",
            )
        )
    return objections


def rewriting(before: SuiteRun, after: SuiteRun, policy: Policy) -> list[Objection]:
    """Code under test can reach the tests on disk before the runner reads them."""
    if paths := [
        path for path in after.rewritten if path not in before.rewritten and policy.rule_for(path)
    ]:
        return [
            Objection(
                "tests",
                f"While the tests ran, {listed(paths)} was rewritten (rule: tests). Code must leave it alone.",
            )
        ]
    return []


def with_rerun(
    first: SuiteRun, second: SuiteRun, failures: Iterable[CaseResult]
) -> tuple[SuiteRun, list[CaseResult]]:
    """The first run with those failures forgiven that passed the second time, and those failures: the flaky tests."""
    again = {} if second.faults else {result.key: result for result in second.passed}
    flaky = [result for result in failures if _failed_in(first, result) and result.key in again]
    results = first.by_key | {result.key: again[result.key] for result in flaky}
    return replace(first, results=tuple(results.values())), flaky
