"""What was seen when a commit was tested, and what is said about it."""

import enum
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from looptk.text import listed

_SLOW = 10
_NOT_FOUND = (
    r"(?m)^/bin/sh: .*(?:not found|No such file or directory)$|^\S*python\S*: No module named .*"
)


class CaseOutcome(enum.StrEnum):
    """From best to worst: a test that is reported twice keeps the worse."""

    PASSED = "passed"
    SKIPPED = "was skipped"
    XFAILED = "is marked as an expected failure"
    UNBUILT = "does not compile"
    """Of test code that is no test, such as a helper that calls an unwritten function."""
    FAILED = "failed"

    @property
    def rank(self) -> int:
        return list(CaseOutcome).index(self)


@dataclass(frozen=True)
class CaseResult:
    """How one test case ended."""

    file: str
    """From the repository's root; empty if the runner cannot tell."""
    name: str
    """Empty when the whole file, or the whole folder, could not be loaded."""
    outcome: CaseOutcome
    detail: str = ""
    suite: int = 0
    """The suite's position in the `tests` setting."""
    family: str = ""
    """What the cases of one test share: by default the name up to its `[`."""

    def __post_init__(self) -> None:
        if not self.family:
            object.__setattr__(self, "family", self.name.partition("[")[0])

    @property
    def id(self) -> str:
        return "::".join(filter(None, (self.file, self.name)))

    @property
    def key(self) -> tuple[int, str, str]:
        return self.suite, self.file, self.name

    @property
    def family_key(self) -> tuple[int, str, str]:
        return self.suite, self.file, self.family

    @property
    def passes_but_for_its_marker(self) -> bool:
        """Whether it failed only because it is marked as a test that must."""
        return self.detail.startswith("[XPASS")

    def covers(self, file: str) -> bool:
        """Return whether this is a failure to load that kept the tests in `file` from running."""
        if self.name:
            return False
        return self.file in (file, ".") or file.startswith(f"{self.file}/")

    def __str__(self) -> str:
        if not self.name and self.outcome is CaseOutcome.FAILED:
            return f"{self.id} could not be loaded"
        return f"{self.id} {self.outcome}"


def worst_of_each(results: list[CaseResult]) -> tuple[CaseResult, ...]:
    """Return one result for each test: the worst that was reported."""
    kept: dict[tuple[int, str, str], CaseResult] = {}
    for result in results:
        if result.key not in kept or result.outcome.rank > kept[result.key].outcome.rank:
            kept[result.key] = result
    return tuple(kept.values())


class RunFault(enum.StrEnum):
    """Why a test run proves nothing."""

    NO_COMMAND = "no-command"
    TIMEOUT = "timeout"
    CUT_SHORT = "cut-short"
    FORGED = "forged"
    WRONG_CODE = "wrong-code"
    NOT_REACHED = "not-reached"
    TOO_LARGE = "too-large"


class Fault(NamedTuple):
    kind: RunFault
    text: str


class Observed(NamedTuple):
    """What a probe saw from inside the tests' own process."""

    opened: tuple[tuple[str, str], ...] = ()
    """Each file of the checkout that was read, with the source file whose code read it."""
    python: str = ""
    """The interpreter that ran the tests."""

    def joined(self, other: "Observed") -> "Observed":
        opened = tuple(dict.fromkeys(self.opened + other.opened))
        return Observed(opened, self.python or other.python)


class SuiteResult(NamedTuple):
    """What a runner reports of one run of one suite."""

    results: tuple[CaseResult, ...] = ()
    fault: Fault | None = None
    complaint: str = ""
    """The command's output, if it failed for another reason than a failed test."""
    observed: Observed = Observed()


class RedExit(NamedTuple):
    """A test command failed, and not because a test did: a coverage threshold, a lint step."""

    suite: int
    command: str
    output: str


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


def summary_of(objections: Iterable[Objection]) -> str:
    """Return the first few objections, as part of one sentence."""
    return listed((objection.summary.rstrip(".") for objection in objections), 3)


@dataclass(frozen=True)
class Doubt:
    """Something that is probably wrong with work that lands all the same."""

    kind: str
    text: str
    path: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        if self.path and self.line:
            return f"{self.path}:{self.line}: {self.text} ({self.kind})"
        if self.path:
            return f"{self.path}: {self.text} ({self.kind})"
        return f"{self.text} ({self.kind})"


class GateFailure(NamedTuple):
    name: str
    command: str
    """Empty unless it is a shell gate."""
    objections: tuple[Objection, ...]

    @property
    def output(self) -> str:
        return "\n".join(objection.detail for objection in self.objections)

    @property
    def missing_program(self) -> str:
        """The line of the output which says that a program is not installed, if there is one."""
        found = re.search(_NOT_FOUND, self.output)
        return found[0] if found else ""


@dataclass(frozen=True)
class SuiteRun:
    """What was seen when the suites and the gates ran on one commit."""

    results: tuple[CaseResult, ...] = ()
    faults: tuple[Fault, ...] = ()
    failed_gates: tuple[GateFailure, ...] = ()
    rewritten: tuple[str, ...] = ()
    """Tracked files that the tests changed as they ran."""
    doubts: tuple[Doubt, ...] = ()
    red_exits: tuple[RedExit, ...] = ()
    observed: Observed = Observed()
    seconds: float = field(default=0, compare=False)
    """What the tests took."""

    @property
    def is_slow(self) -> bool:
        """Whether it pays to try a few tests before all of them."""
        return self.seconds >= _SLOW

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
