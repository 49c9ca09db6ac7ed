"""Go, read from the events of `go test -json`."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from looptk.config import Suite
from looptk.referee.results import CaseOutcome, CaseResult, Fault, SuiteResult
from looptk.referee.runners.planting import (
    canary,
    cut_short,
    files_under,
    forged,
    from_root,
    replaced,
)
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.referee.syntax import go, shell

_OUTCOMES = {"pass": CaseOutcome.PASSED, "skip": CaseOutcome.SKIPPED, "fail": CaseOutcome.FAILED}
_BUILD_FAILED = r"FAIL\s+(\S+) \[(?:build|setup) failed\]"
_ADD_OUR_FLAGS = 'export GOFLAGS="$(go env GOFLAGS) -json -count=1 $LOOPTK_GOFLAGS"'
_PLANTED = """\
package {package}_test

import "testing"

func {name}(t *testing.T) {{
\tt.{call}()
}}
"""
_ITSELF = ""
"""Stands in place of a test's name for the package itself."""


@dataclass
class _Folder:
    """What the source files in one folder declare."""

    path: Path
    package: str = ""
    """Empty if it has no test file."""
    tests: dict[str, Path] = field(default_factory=dict)


@dataclass
class _Package:
    """One package's events, by the name of the test."""

    started: set[str] = field(default_factory=set)
    ended: dict[str, CaseOutcome] = field(default_factory=dict)
    output: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def text(self) -> str:
        return "".join(line for lines in self.output.values() for line in lines)

    @property
    def has_failed(self) -> bool:
        return self.ended.get(_ITSELF) is CaseOutcome.FAILED

    @property
    def has_panicked(self) -> bool:
        return self.has_failed and bool(re.search(r"(?m)^panic: ", self.text))

    @property
    def has_ended(self) -> bool:
        return _ITSELF in self.ended and self.started <= self.ended.keys()

    def end(self, test: str, outcome: CaseOutcome) -> None:
        """Record an outcome. A test that is reported twice keeps the worse."""
        earlier = self.ended.get(test, CaseOutcome.PASSED)
        self.ended[test] = max(outcome, earlier, key=lambda each: each.rank)


class _Events:
    """One run's output, read line by line."""

    def __init__(self) -> None:
        self.packages: dict[str, _Package] = defaultdict(_Package)
        self._builds: dict[str, list[str]] = defaultdict(list)

    def hear(self, line: str) -> None:
        # Before Go 1.24 a failed build is not an event.
        broken = re.match(_BUILD_FAILED, line)
        if broken:
            self.packages[broken[1]].end(_ITSELF, CaseOutcome.FAILED)
        try:
            event = json.loads(line)
            action = event["Action"]
        except (ValueError, TypeError, KeyError):
            return
        test = event.get("Test", _ITSELF)
        if action == "build-output":
            self._builds[event["ImportPath"]].append(event["Output"])
        if "Package" not in event or test.startswith("Benchmark"):
            return
        package = self.packages[event["Package"]]
        package.output[test] += self._builds.get(event.get("FailedBuild"), [])
        package.output[test].append(event.get("Output", ""))
        if action == "run":
            package.started.add(test)
        elif action in _OUTCOMES:
            package.end(test, _OUTCOMES[action])


class Go(Runner):
    command = "go test ./..."

    def protected(self, suite: Suite, read: Reader) -> Protected:
        return Protected(tests=("*_test.go",), settings=("go.work", "go.env"))

    def reads(self, path: str) -> bool:
        return path.endswith(("_test.go", "*.go"))

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        return path.endswith("_test.go")

    def fit(self, name: str, result: CaseResult) -> int:
        pattern = name_pattern(name.replace(" ", "_")).replace(".*", "[^/]*")
        return 1 if re.fullmatch(rf"{pattern}(?:/.*)?", result.name) else 0

    def run(self, trial: Trial) -> SuiteResult:
        trial = trial._replace(command=shell.without_comments(trial.command))
        folders = {_import_path(folder.path): folder for folder in _folders(trial.cwd)}
        name = f"Test{canary().title()}"
        # A failure would keep the rest of a chain from running. There it only marks the end.
        must_fail = "&&" not in trial.command
        results: list[CaseResult] = []
        with replaced(_planted(list(folders.values()), name, must_fail)):
            packages, output = _run(trial)
            if not packages:
                return SuiteResult(fault=cut_short(f"`{trial.command}`", output))
            for import_path, seen in packages.items():
                folder = folders.get(import_path, _Folder(trial.cwd))
                if seen.has_failed and not seen.started:
                    place = from_root(trial, folder.path)
                    results.append(CaseResult(place, "", CaseOutcome.FAILED, seen.text or output))
                    continue
                expected = _expected_tests(trial, folder, seen, name)
                fault = _run_tests_behind_panics(trial, import_path, seen, expected)
                if fault:
                    return SuiteResult(fault=fault)
                if must_fail and seen.ended.get(name) not in (None, CaseOutcome.FAILED):
                    return SuiteResult(fault=forged(import_path))
                results += _results(trial, folder, seen, name)
        return SuiteResult(tuple(results))


def _folders(top: Path) -> list[_Folder]:
    folders: dict[Path, _Folder] = {}
    for path in files_under(top, "vendor", "testdata", "node_modules"):
        if path.suffix != ".go":
            continue
        folder = folders.setdefault(path.parent, _Folder(path.parent))
        if not path.name.endswith("_test.go"):
            continue
        outline = go.outline(path.read_text(errors="replace"))
        folder.package = outline.package.removesuffix("_test") or folder.package
        for function in outline.functions:
            if function.startswith(("Test", "Fuzz", "Example")):
                folder.tests[function] = path
    return list(folders.values())


def _import_path(folder: Path) -> str:
    for top in (folder, *folder.parents):
        manifest = top / "go.mod"
        if manifest.is_file():
            found = re.search(r'(?m)^\s*module\s+"?([^\s"]+)', manifest.read_text(errors="replace"))
            module = found[1] if found else ""
            return posixpath.normpath(f"{module}/{folder.relative_to(top)}")
    return str(folder)


def _planted(folders: list[_Folder], name: str, must_fail: bool) -> dict[Path, bytes]:
    """Return a new file for each package with tests. Its one test runs after theirs."""
    file_name = name.removeprefix("Test").lower() + "_test.go"
    call = "Fail" if must_fail else "Log"
    planted = {}
    for folder in folders:
        if folder.package:
            source = _PLANTED.format(package=folder.package, name=name, call=call)
            planted[folder.path / file_name] = source.encode()
    return planted


def _run(trial: Trial, flags: str = "") -> tuple[dict[str, _Package], str]:
    """Return each package's events by its import path, and the command's output."""
    events = _Events()
    line = f"{_ADD_OUR_FLAGS}\n{trial.command}"
    finished = trial.shell(line, {"LOOPTK_GOFLAGS": flags}, events.hear)
    return events.packages, finished.output


def _expected_tests(trial: Trial, folder: _Folder, seen: _Package, planted: str) -> list[str]:
    """Return the tests that a whole run of the package has, the planted one last, if known."""
    if not folder.tests or re.search(r"-run\b", trial.command):
        return []
    # TestMain may decide that none of its package's tests can run here.
    if "TestMain" in folder.tests and not seen.started:
        return []
    return [test for test in (*folder.tests, planted) if test != "TestMain"]


def _run_tests_behind_panics(
    trial: Trial, import_path: str, seen: _Package, expected: list[str]
) -> Fault | None:
    """Run the tests that a panic kept from running, and add them to `seen`.

    A test that panics takes its package down, as every unwritten stub does. Return a fault if the
    package ended early for another reason.
    """
    latest = seen
    while latest.has_ended:
        waiting = [test for test in expected if test not in seen.ended]
        if not waiting:
            return None
        if not latest.has_panicked:
            # An example without output never runs, but the planted test does.
            if expected[-1] in seen.ended:
                return None
            break
        packages, _ = _run(trial, f"-run=^({'|'.join(waiting)})$")
        latest = packages.get(import_path, _Package())
        fresh = latest.ended.keys() - seen.ended.keys()
        if not fresh:
            return cut_short(import_path, seen.text)
        for test in sorted(fresh):
            seen.ended[test] = latest.ended[test]
            seen.output[test] = latest.output[test]
    return cut_short(import_path, latest.text)


def _results(trial: Trial, folder: _Folder, seen: _Package, planted: str) -> Iterator[CaseResult]:
    for test, outcome in seen.ended.items():
        if test in (_ITSELF, planted):
            continue
        function = test.partition("/")[0]
        file = from_root(trial, folder.tests.get(function, folder.path))
        detail = "" if outcome is CaseOutcome.PASSED else "".join(seen.output[test])
        yield CaseResult(file, test, outcome, detail)


RUNNER: Runner = Go()
