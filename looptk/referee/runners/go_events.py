"""Reads the events of `go test -json`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from looptk.referee.results import CaseOutcome

ITSELF = ""
"""Stands in place of a test's name for the package itself."""

_OUTCOMES = {"pass": CaseOutcome.PASSED, "skip": CaseOutcome.SKIPPED, "fail": CaseOutcome.FAILED}
_BUILD_FAILED = r"FAIL\s+(\S+) \[(?:build|setup) failed\]"


@dataclass
class Package:
    """One package's events, by the name of the test."""

    started: set[str] = field(default_factory=set)
    paused: set[str] = field(default_factory=set)
    """Parallel tests that wait for their turn."""
    ended: dict[str, CaseOutcome] = field(default_factory=dict)
    output: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def text(self) -> str:
        return "".join(line for lines in self.output.values() for line in lines)

    @property
    def has_failed(self) -> bool:
        return self.ended.get(ITSELF) is CaseOutcome.FAILED

    @property
    def has_a_failed_test(self) -> bool:
        return any(test and self.ended[test] is CaseOutcome.FAILED for test in self.ended)

    @property
    def has_panicked(self) -> bool:
        return self.has_failed and bool(re.search(r"(?m)^panic: ", self.text))

    @property
    def has_ended(self) -> bool:
        return ITSELF in self.ended and self.started <= self.ended.keys()

    @property
    def under_way(self) -> set[str]:
        return self.started - self.paused - self.ended.keys()

    def end(self, test: str, outcome: CaseOutcome) -> None:
        """Record an outcome. A test that is reported twice keeps the worse."""
        earlier = self.ended.get(test, CaseOutcome.PASSED)
        self.ended[test] = max(outcome, earlier, key=lambda each: each.rank)


class Events:
    """The output of one `go test`."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.packages: dict[str, Package] = defaultdict(Package)
        self._builds: dict[str, list[str]] = defaultdict(list)
        self._other_lines: list[str] = []
        for line in lines:
            self._hear(line)

    @property
    def tools_output(self) -> str:
        """What go and the compiler said, as against the tests."""
        from_builds = [line for lines in self._builds.values() for line in lines]
        return "".join(from_builds + self._other_lines)

    def _hear(self, line: str) -> None:
        # Before Go 1.24 a failed build is not an event.
        broken = re.match(_BUILD_FAILED, line)
        if broken:
            self.packages[broken[1]].end(ITSELF, CaseOutcome.FAILED)
        try:
            event = json.loads(line)
            action = event["Action"]
        except (ValueError, TypeError, KeyError):
            self._other_lines.append(f"{line}\n")
            return
        test = event.get("Test", ITSELF)
        if action == "build-output":
            self._builds[event["ImportPath"]].append(event["Output"])
        if "Package" not in event or test.startswith("Benchmark"):
            return
        package = self.packages[event["Package"]]
        package.output[test] += self._builds.get(event.get("FailedBuild"), [])
        package.output[test].append(event.get("Output", ""))
        if action == "run":
            package.started.add(test)
        elif action == "pause":
            package.paused.add(test)
        elif action == "cont":
            package.paused.discard(test)
        elif action in _OUTCOMES:
            package.end(test, _OUTCOMES[action])
