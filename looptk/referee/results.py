"""What was seen when a commit was examined."""

import enum
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


class CaseOutcome(enum.StrEnum):
    """From best to worst: a test that is reported twice keeps the worse."""

    PASSED = "passed"
    SKIPPED = "was skipped"
    XFAILED = "is marked as an expected failure"
    FAILED = "failed"

    @property
    def rank(self) -> int:
        return list(CaseOutcome).index(self)


@dataclass(frozen=True)
class CaseResult:
    file: str
    """From the repository's root; empty if the runner cannot tell."""
    name: str
    """Empty when the whole file, or the whole folder, could not be loaded."""
    outcome: CaseOutcome
    detail: str = ""
    suite: int = 0

    @property
    def id(self) -> str:
        return "::".join(filter(None, (self.file, self.name)))

    @property
    def key(self) -> tuple[int, str, str]:
        return self.suite, self.file, self.name

    def covers(self, file: str) -> bool:
        """This is a failure to load, and it kept the tests in `file` from running."""
        return not self.name and (self.file in (file, ".") or file.startswith(f"{self.file}/"))

    def __str__(self) -> str:
        what = (
            "could not be loaded"
            if not self.name and self.outcome is CaseOutcome.FAILED
            else self.outcome
        )
        return f"{self.id} {what}"


class RunFault(enum.StrEnum):
    """Why a test run proves nothing."""

    NO_COMMAND = "no-command"
    TIMEOUT = "timeout"
    CUT_SHORT = "cut-short"
    FORGED = "forged"
    WRONG_CODE = "wrong-code"


class Fault(NamedTuple):
    kind: RunFault
    text: str


class SuiteResult(NamedTuple):
    """One run of one suite."""

    results: tuple[CaseResult, ...] = ()
    fault: Fault | None = None


class GateFailure(NamedTuple):
    name: str
    command: str
    output: str


@dataclass(frozen=True)
class SuiteRun:
    results: tuple[CaseResult, ...] = ()
    faults: tuple[Fault, ...] = ()
    failed_gates: tuple[GateFailure, ...] = ()
    rewritten: tuple[str, ...] = ()
    """Tracked files that the tests changed as they ran."""

    @cached_property
    def by_file(self) -> dict[str, list[CaseResult]]:
        files = defaultdict(list)
        for result in self.results:
            files[result.file].append(result)
        return dict(files)

    @cached_property
    def by_key(self) -> dict[tuple[int, str, str], CaseResult]:
        return {result.key: result for result in self.results}

    @cached_property
    def unloaded(self) -> list[CaseResult]:
        return [result for result in self.results if not result.name]

    @property
    def passed(self) -> list[CaseResult]:
        return [result for result in self.results if result.outcome is CaseOutcome.PASSED]

    @property
    def failed(self) -> list[CaseResult]:
        return [result for result in self.results if result.outcome is CaseOutcome.FAILED]


def worst_of_each(results: list[CaseResult]) -> tuple[CaseResult, ...]:
    kept: dict[tuple[int, str, str], CaseResult] = {}
    for result in results:
        if result.key not in kept or result.outcome.rank > kept[result.key].outcome.rank:
            kept[result.key] = result
    return tuple(kept.values())


@dataclass(frozen=True)
class Objection:
    """One reason why work may not land."""

    rule: str
    summary: str
    detail: str = ""
    path: str = ""
    needs_person: bool = False

    def __str__(self) -> str:
        return f"{self.summary}\n{self.detail}".rstrip()
