"""Any command that writes JUnit XML."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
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
from looptk.referee.runners.planting import cut_short, files_under, from_root, replaced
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


class Junit:
    command = "make test"
    caches: tuple[str, ...] = (".gradle/",)

    def protected(self, suite: Suite, read: Reader) -> Protected:
        tests = (
            "test_*.*",
            "*_test.*",
            "*_spec.*",
            "*.test.*",
            "*.spec.*",
            "*Test.*",
            "*Tests.*",
            "*.bats",
        )
        settings = (
            "conftest.py",
            "pytest.ini",
            "phpunit.xml*",
            ".rspec",
            ".mocharc*",
            "junit-platform.properties",
        )
        return Protected(tests, (*settings, ".mvn/", "nextest.toml", "*.runsettings"))

    def reads(self, path: str) -> bool:
        return posixpath.splitext(path)[1] not in _NOT_TESTS

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        return not path.endswith(".rs")

    def embedded(self, path: str, source: str) -> list[str]:
        return []

    def fit(self, name: str, result: CaseResult) -> int:
        if result.name == name:
            return 3
        owner, _, case = result.name.partition("::")
        spellings = (case, result.name, f"{owner}.{case}", f"{owner}#{case}") if case else (owner,)
        if any(
            re.fullmatch(rf"(?s){name_pattern(name)}(?:[\[(].*)?", spelling)
            for spelling in spellings
        ):
            return 3 if "*" in name else 2
        return int(name == owner)

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        return {}

    def run(self, trial: Trial) -> SuiteResult:
        # Imported here because the commit hook loads this module.
        from junitparser import JUnitXml, JUnitXmlError

        default = trial.scratch / "junit.xml"

        def reports() -> list[Path]:
            found = trial.cwd.glob(trial.suite.report) if trial.suite.report else [default]
            inside = (trial.checkout.resolve(), trial.scratch.resolve())
            return sorted(
                p for p in found if p.is_file() and any(map(p.resolve().is_relative_to, inside))
            )

        sources: dict[str, list[str]] = defaultdict(list)
        for path in files_under(trial.cwd, "node_modules", "target", "build", "__pycache__"):
            if self.reads(path.name):
                sources[path.stem].append(from_root(trial, path))
        with replaced(dict.fromkeys(reports())):
            finished = trial.shell(trial.command, {"LOOPTK_JUNIT": str(default)})
            output = clip(finished.output.strip(), 2000)
            if not (written := reports()):
                where = trial.suite.report or "$LOOPTK_JUNIT"
                problem = f"`{trial.command}` ended without writing a report to {where}:\n{output}"
                return SuiteResult(fault=Fault(RunFault.CUT_SHORT, problem))
            try:
                suites = [suite for path in written for suite in JUnitXml.fromfile(str(path))]
            except (SyntaxError, ValueError, JUnitXmlError) as error:
                problem = f"`{trial.command}` left a report that is not whole JUnit XML ({error}):\n{output}"
                return SuiteResult(fault=Fault(RunFault.CUT_SHORT, problem))
        results = [result for suite in suites for result in _results(trial, suite, sources)]
        if not finished.succeeded and not any(
            result.outcome is CaseOutcome.FAILED for result in results
        ):
            return SuiteResult(
                fault=cut_short(f"`{trial.command}` failed with no failing test, so it", output)
            )
        return SuiteResult(worst_of_each(results))


def _results(trial: Trial, suite: Any, sources: Mapping[str, list[str]]) -> Iterator[CaseResult]:
    from junitparser import Skipped

    for case in suite:
        owner, name = case.classname or "", case.name or "unnamed"
        # junitparser offers no access to `file`, which is not in every dialect.
        hints = [
            case._elem.get("file"),
            owner,
            suite._elem.get("file"),
            suite.name,
            "" if owner else name,
        ]
        file = next(filter(None, (_file(trial, hint, sources) for hint in hints if hint)), "")
        failed = any(not isinstance(entry, Skipped) for entry in case.result)
        outcome = (
            CaseOutcome.FAILED
            if failed
            else CaseOutcome.SKIPPED
            if case.result
            else CaseOutcome.PASSED
        )
        detail = "\n".join(
            filter(None, (text for entry in case.result for text in (entry.message, entry.text)))
        )
        if file and detail.startswith("collection failure"):
            yield CaseResult(file, "", outcome, detail)
        else:
            short = owner.rpartition(".")[2] if file else owner
            yield CaseResult(
                file,
                f"{short}::{name}" if short and not file.endswith(owner) else name,
                outcome,
                detail,
            )


def _file(trial: Trial, hint: str, sources: Mapping[str, list[str]]) -> str:
    """The file that a path or a dotted class name stands for."""
    if (path := from_root(trial, hint[:255])) in sources.get(Path(hint).stem, ()):
        return path
    parts = re.split(r"[.$+\\/]|::", hint)
    for end in range(len(parts), 0, -1):
        candidates = sources.get(parts[end - 1], [])
        tail = "/" + "/".join(parts[:end])
        exact = [file for file in candidates if f"/{posixpath.splitext(file)[0]}".endswith(tail)]
        if len(exact or candidates) == 1:
            return (exact or candidates)[0]
    return ""


RUNNER: Runner = Junit()
