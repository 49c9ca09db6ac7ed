"""Any command that writes JUnit XML."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from looptk.config import Suite
from looptk.referee.results import (
    CaseOutcome,
    CaseResult,
    Fault,
    RunFault,
    SuiteResult,
    worst_of_each,
)
from looptk.referee.runners.faults import cut_short, require_readable_size
from looptk.referee.runners.planting import files_under, from_root, replaced
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.text import clip

_NOT_TESTS = (
    "",
    ".md",
    ".rst",
    ".txt",
    ".adoc",
    ".yml",
    ".yaml",
    ".toml",
    ".json",
    ".xml",
    ".csv",
    ".html",
    ".pdf",
)
_TESTS = (
    "test_*.*",
    "*_test.*",
    "*_spec.*",
    "*.test.*",
    "*.spec.*",
    "*Test.*",
    "*Tests.*",
    "*.bats",
)
_SETTINGS = (
    "conftest.py",
    "pytest.ini",
    "phpunit.xml*",
    ".rspec",
    ".mocharc*",
    "junit-platform.properties",
    ".mvn/",
    "nextest.toml",
    "*.runsettings",
)
_LONGEST_FILE_NAME = 255
_PARAMETERS = r"(?:[\[(]| with data set ).*"
_DID_NOT_RUN = ("disabled", "notrun", "skipped", "suppressed")


class Junit(Runner):
    command = "make test"
    caches = (".gradle/",)

    def protected(self, suite: Suite, read: Reader) -> Protected:
        return Protected(_TESTS, _SETTINGS)

    def reads(self, path: str) -> bool:
        return _may_hold_tests(path)

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        return not path.endswith(".rs")

    def fit(self, name: str, result: CaseResult) -> int:
        if result.name == name:
            return 3
        owner, _, case = result.name.partition("::")
        spellings = [owner]
        if case:
            spellings = [case, result.name, f"{owner}.{case}", f"{owner}#{case}"]
        with_any_parameters = rf"(?s){name_pattern(name)}(?:{_PARAMETERS})?"
        if any(re.fullmatch(with_any_parameters, spelling) for spelling in spellings):
            return 3 if "*" in name else 2
        return 1 if name == owner else 0

    def run(self, trial: Trial) -> SuiteResult:
        # Imported here because the commit hook loads this module.
        from junitparser import JUnitXml, JUnitXmlError

        default = trial.scratch / "junit.xml"
        sources = _Sources(trial)
        # Reports that were there before the run do not count.
        with replaced(dict.fromkeys(_reports(trial, default))):
            finished = trial.shell(trial.command, {"LOOPTK_JUNIT": str(default)})
            output = clip(finished.output.strip(), 2000)
            reports = _reports(trial, default)
            if not reports:
                where = trial.suite.report or "$LOOPTK_JUNIT"
                return _no_report(trial, f"ended without writing a report to {where}", output)
            require_readable_size(reports)
            try:
                suites = [suite for path in reports for suite in JUnitXml.fromfile(str(path))]
            except (SyntaxError, ValueError, JUnitXmlError) as error:
                what = f"left a report that is not whole JUnit XML ({error})"
                return _no_report(trial, what, output)
        results = [_result(case, suite, sources) for suite in suites for case in suite]
        has_failure = any(result.outcome is CaseOutcome.FAILED for result in results)
        if not finished.succeeded and not has_failure:
            what = f"`{trial.command}` failed with no failing test, so it"
            return SuiteResult(fault=cut_short(what, output))
        return SuiteResult(worst_of_each(results))


class _Sources:
    """The files in a suite's folder that may hold tests."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path in files_under(trial.cwd, "node_modules", "target", "build", "__pycache__"):
            if _may_hold_tests(path.name):
                self._by_stem[path.stem].append(from_root(trial, path))

    def find(self, hint: str) -> str:
        """Return the file that a path or a dotted class name stands for, or an empty string."""
        path = from_root(self._trial, hint[:_LONGEST_FILE_NAME])
        if path in self._by_stem[Path(hint).stem]:
            return path
        parts = re.split(r"[.$+\\/]|::", hint)
        # The last parts may be classes inside the file.
        for end in range(len(parts), 0, -1):
            namesakes = self._by_stem[parts[end - 1]]
            tail = "/" + "/".join(parts[:end])
            exact = [file for file in namesakes if f"/{posixpath.splitext(file)[0]}".endswith(tail)]
            candidates = exact or namesakes
            if len(candidates) == 1:
                return candidates[0]
        return ""


def _may_hold_tests(path: str) -> bool:
    return posixpath.splitext(path)[1] not in _NOT_TESTS


def _reports(trial: Trial, default: Path) -> list[Path]:
    """Return the report files that exist, leaving out links that lead elsewhere."""
    candidates = [default]
    if trial.suite.report:
        candidates = sorted(trial.cwd.glob(trial.suite.report))
    ours = (trial.checkout.resolve(), trial.scratch.resolve())
    return [
        path
        for path in candidates
        if path.is_file() and any(path.resolve().is_relative_to(folder) for folder in ours)
    ]


def _no_report(trial: Trial, what: str, output: str) -> SuiteResult:
    return SuiteResult(fault=Fault(RunFault.CUT_SHORT, f"`{trial.command}` {what}:\n{output}"))


def _result(case: Any, suite: Any, sources: _Sources) -> CaseResult:
    file = _file(case, suite, sources)
    texts = [text for entry in case.result for text in (entry.message, entry.text) if text]
    detail = "\n".join(texts)
    if file and detail.startswith("collection failure"):
        return CaseResult(file, "", _outcome(case), detail)
    name = _name(case, file)
    family = re.sub(rf"(?s)(?<=\w){_PARAMETERS}", "", name)
    return CaseResult(file, name, _outcome(case), detail, family=family or name)


def _file(case: Any, suite: Any, sources: _Sources) -> str:
    # junitparser offers no access to `file`, which is not in every dialect.
    hints = [case._elem.get("file"), case.classname, suite._elem.get("file"), suite.name]
    if not case.classname:
        hints.append(case.name)
    for hint in filter(None, hints):
        file = sources.find(hint)
        if file:
            return file
    return ""


def _name(case: Any, file: str) -> str:
    """Return `Class::test`, or `test` if the class is only the file's name again."""
    name = case.name or "unnamed"
    owner = case.classname or ""
    if file.endswith(owner):
        return name
    if file:
        owner = owner.rpartition(".")[2]
    return f"{owner}::{name}" if owner else name


def _outcome(case: Any) -> CaseOutcome:
    from junitparser import Skipped

    if not case.result:
        # CTest and GoogleTest say it in an attribute.
        marks = (case._elem.get("status"), case._elem.get("result"))
        if any(mark in _DID_NOT_RUN for mark in marks):
            return CaseOutcome.SKIPPED
        return CaseOutcome.FAILED if "fail" in marks else CaseOutcome.PASSED
    if all(isinstance(entry, Skipped) for entry in case.result):
        return CaseOutcome.SKIPPED
    return CaseOutcome.FAILED


RUNNER: Runner = Junit()
