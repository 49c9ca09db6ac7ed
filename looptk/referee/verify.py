"""Turns what was seen into objections. An empty list is a pass."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from looptk.config import Config
from looptk.referee import findings, links
from looptk.referee.linked_tests import LinkedTests, cases
from looptk.referee.links import Link
from looptk.referee.patterns import Patterns
from looptk.referee.protection.policy import LOCKS, Policy
from looptk.referee.results import (
    CaseOutcome,
    CaseResult,
    Doubt,
    Objection,
    RedExit,
    RunFault,
    SuiteRun,
)
from looptk.text import clip, counted, listed

_SHOWN_IN_FULL = 3
_GONE = "This test did not run at all."
_NOT_SHOWN = "Its output names a held-out test, so it is not shown. Run it yourself."
_PATH = r"[\w./-]+"
_WAY_OUT = {
    RunFault.CUT_SHORT: "Code under test must not exit or stop the runner.",
    RunFault.FORGED: "Leave the test runner alone, and make the code do what the test asks.",
    RunFault.WRONG_CODE: "Import only code that is committed in this repository or installed.",
    RunFault.TIMEOUT: "Look for an endless loop or a wait.",
    RunFault.NOT_REACHED: "Fix what the command's earlier step complains of.",
    RunFault.TOO_LARGE: "Have the code print less.",
    RunFault.NO_COMMAND: "",
}
_HELD_OUT = Objection(
    "holdout",
    "Held-out tests failed (rule: holdout). "
    "Meet the requirement in general, not only for the cases that you can see.",
)


@dataclass(frozen=True)
class Bar:
    """What trunk asks of a test run."""

    config: Config
    open_links: tuple[Link, ...]
    """The tests of open rows, which may fail."""

    @cached_property
    def _known_failing(self) -> set[str]:
        return {name for suite in self.config.tests for name in suite.known_failing}

    @cached_property
    def _excused(self) -> list[Link]:
        return [*self.open_links, *map(links.parse, self._known_failing)]

    @property
    def excuses_any(self) -> bool:
        return bool(self._excused)

    def unexpected(self, seen: SuiteRun) -> list[CaseResult]:
        """Return the failures that no open row and no `known_failing` entry accounts for."""
        failed = {result.key: result for result in seen.failed}
        for link in self._excused:
            if not failed:
                break
            for result in links.answer(link, seen, self.config.tests).results:
                failed.pop(result.key, None)
        return [result for result in failed.values() if result.id not in self._known_failing]

    def why_red(self, trunk: SuiteRun) -> list[Objection]:
        """Return what makes trunk red; nothing if it is green."""
        if trunk.faults:
            return run_faults(trunk, self.config)
        failures = _failures("baseline", self.unexpected(trunk), "", self.config)
        exits = [red_exit(each, self.config) for each in self.unexplained_exits(trunk)]
        return failures + exits + gates(trunk, self.config)

    def unexplained_exits(self, seen: SuiteRun) -> list[RedExit]:
        """Return the red exits of the suites in which no test is left to fail.

        A test of unwritten code may itself be why coverage is low or a type check fails.
        """
        if not seen.red_exits:
            return []
        answers = [links.answer(link, seen, self.config.tests) for link in self.open_links]
        of_open_rows = [result for answer in answers for result in answer.results]
        marked = [result for result in of_open_rows if result.outcome is CaseOutcome.XFAILED]
        unfinished = {result.suite for result in seen.failed + marked}
        return [each for each in seen.red_exits if each.suite not in unfinished]

    def exits_caused_by(
        self, changed: Collection[str], before: SuiteRun, after: SuiteRun
    ) -> list[RedExit]:
        """Return the red exits that trunk lacks, or that now complain of the changed files."""
        on_trunk = {each.suite: each.output for each in before.red_exits}
        unexplained = self.unexplained_exits(after)
        caused = []
        for each in after.red_exits:
            old = on_trunk.get(each.suite)
            is_new = old is None or bool(findings.new_in(changed, old, each.output))
            names_the_change = findings.has_new_mention(changed, old or "", each.output)
            if is_new or (each in unexplained and names_the_change):
                caused.append(each)
        return caused

    def harm(self, before: SuiteRun, after: SuiteRun) -> list[CaseResult]:
        """Return the tests that a change has broken, skipped or made to vanish."""
        newly_failing = [each for each in self.unexpected(after) if not _failed_in(before, each)]
        harmed = {result.key: result for result in newly_failing}
        for result in after.results:
            if result.outcome is CaseOutcome.UNBUILT and _was_built(before, result):
                harmed[result.key] = result
        still_passing = cases(after.passed)
        for old in before.passed:
            new = after.by_key.get(old.key) or _load_failure(after, old)
            if new and new.outcome is not CaseOutcome.PASSED:
                harmed[new.key] = new
            elif not new and old.family_key not in still_passing:
                harmed[old.key] = replace(old, outcome=CaseOutcome.FAILED, detail=_GONE)
        return list(harmed.values())


def is_gone(harmed: CaseResult) -> bool:
    return harmed.detail == _GONE


def _was_built(seen: SuiteRun, helper: CaseResult) -> bool:
    return helper.key not in seen.by_key and not _load_failure(seen, helper)


def lost_cases(before: SuiteRun, after: SuiteRun, config: Config) -> list[Doubt]:
    """Doubt each test that has fewer cases. They may rightly go with the data that made them."""
    held_out = Patterns(config.holdout)
    doubts = []
    for (_, file, family), number in (cases(before.passed) - cases(after.passed)).items():
        if not held_out.match_file(file):
            text = f"{family} has lost {counted(number, 'case')} that passed on trunk"
            doubts.append(Doubt("lost-case", text, file))
    return doubts


def red_exit(seen: RedExit, config: Config) -> Objection:
    summary = f"`{seen.command}` fails, and not because of a test (rule: exit). It must succeed."
    detail = "" if config.holdout else seen.output[-2500:]  # it might quote a held-out test
    return Objection("exit", summary, detail)


def _failed_in(seen: SuiteRun, result: CaseResult) -> bool:
    return result.key in seen.by_key and seen.by_key[result.key].outcome is CaseOutcome.FAILED


def _load_failure(seen: SuiteRun, test: CaseResult) -> CaseResult | None:
    """Return the failure to load that kept `test` from running, if there is one."""
    for result in seen.unloaded:
        is_failure = result.outcome is not CaseOutcome.PASSED
        if is_failure and result.suite == test.suite and result.covers(test.file):
            return result
    return None


def run_faults(seen: SuiteRun, config: Config) -> list[Objection]:
    """Return the reasons why this run proves nothing."""
    objections = []
    for fault in seen.faults:
        problem, _, output = fault.text.partition("\n")
        summary = f"The test run proves nothing: {problem.rstrip(':.')}. {_WAY_OUT[fault.kind]}"
        detail = "" if config.holdout else output  # it might quote a held-out test
        objections.append(Objection(fault.kind, summary.strip(), detail))
    return objections


def gates(seen: SuiteRun, config: Config) -> list[Objection]:
    """Return the objections of every gate, less any output that may quote a held-out test."""
    held_out = Patterns(config.holdout)
    objections = []
    for objection in (each for gate in seen.failed_gates for each in gate.objections):
        paths = re.findall(_PATH, f"{objection.path} {objection.detail}") if config.holdout else []
        is_hidden = any(held_out.match_file(path.removeprefix("./")) for path in paths)
        objections.append(replace(objection, detail=_NOT_SHOWN) if is_hidden else objection)
    return objections


def linked(tests: LinkedTests, config: Config) -> list[Objection]:
    """Return why the linked tests do not prove their row."""
    objections = [
        Objection("linked-test", f"The linked test {name} did not run: there is none by that name.")
        for name in tests.now.missing
    ]
    objections += _failures("linked-test", tests.not_passed, "", config)
    if objections or not tests.lost:
        return objections
    summary = f"Cases of {listed(tests.lost)} that trunk has did not run. All must pass."
    return [Objection("linked-test", summary)]


def unseen_skips(tests: LinkedTests, config: Config) -> list[Doubt]:
    """Doubt each linked case that was left out, where trunk cannot show that it always is."""
    held_out = Patterns(config.holdout)
    return [
        Doubt("skipped", f"the linked case {case.name} {case.outcome}", case.file)
        for case in tests.excused_unseen
        # In Rust only an attribute of the test skips it, and no code can.
        if not held_out.match_file(case.file) and config.tests[case.suite].runner != "cargo"
    ]


def regressions(harmed: list[CaseResult], config: Config) -> list[Objection]:
    advice = " It did not on trunk: change the code so that it passes too."
    return _failures("regression", harmed, advice, config)


def regressions_when_alone(harmed: list[CaseResult], config: Config) -> list[Objection]:
    advice = (
        " When run alone, it passes on trunk and fails with this change: fix the code."
        " If it needs other tests to run too, change nothing, and the whole suite will decide."
    )
    return _failures("regression", harmed, advice, config)


def _failures(rule: str, results: list[CaseResult], advice: str, config: Config) -> list[Objection]:
    """Describe failed tests: the first few in full, the rest by name, held-out ones not at all."""
    held_out = Patterns(config.holdout)
    visible = [result for result in results if not held_out.match_file(result.file)]
    objections = [_failure(rule, result, advice) for result in visible[:_SHOWN_IN_FULL]]
    rest = [result.id for result in visible[_SHOWN_IN_FULL:]]
    if rest:
        objections.append(Objection(rule, f"Nor did these pass: {listed(rest, 10)}."))
    if len(visible) < len(results):
        objections.append(_HELD_OUT)
    return objections


def _failure(rule: str, result: CaseResult, advice: str) -> Objection:
    if is_gone(result):
        summary = f"{result.id} is gone, and it passed on trunk. Keep what it needs."
        return Objection(rule, summary, path=result.file)
    return Objection(rule, f"{result}.{advice}", clip(result.detail.strip(), 1500), result.file)


def rewriting(before: SuiteRun, after: SuiteRun, policy: Policy) -> list[Objection]:
    """Object to protected files that changed during the run: code can reach the tests on disk."""
    newly_rewritten = [path for path in after.rewritten if path not in before.rewritten]
    paths = [path for path in newly_rewritten if policy.rule_for(path) not in (None, LOCKS)]
    if not paths:
        return []
    summary = f"While the tests ran, {listed(paths)} was rewritten (rule: tests)."
    return [Objection("tests", f"{summary} Code must leave it alone.")]


def with_rerun(
    first: SuiteRun, second: SuiteRun, failures: Iterable[CaseResult]
) -> tuple[SuiteRun, list[CaseResult]]:
    """Forgive the failures that passed the second time.

    Returns the first run with those corrected, and those failures: the flaky tests.
    """
    if second.faults:
        return first, []
    passed = {result.key: result for result in second.passed}
    flaky = [result for result in failures if _failed_in(first, result) and result.key in passed]
    results = first.by_key | {result.key: passed[result.key] for result in flaky}
    return replace(first, results=tuple(results.values())), flaky
