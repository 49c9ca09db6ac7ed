"""Go, read from the events of `go test -json`."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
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

_OUTCOMES = {"pass": CaseOutcome.PASSED, "skip": CaseOutcome.SKIPPED, "fail": CaseOutcome.FAILED}
_PLANTED = (
    'package {package}_test\n\nimport "testing"\n\nfunc {name}(t *testing.T) {{\n\tt.{call}()\n}}\n'
)


@dataclass
class _Package:
    """One package's events. The name "" stands for the package itself."""

    started: set[str] = field(default_factory=set)
    ended: dict[str, CaseOutcome] = field(default_factory=dict)
    output: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def text(self) -> str:
        return "".join(line for lines in self.output.values() for line in lines)


class Go:
    command = "go test ./..."
    caches: tuple[str, ...] = ()

    def protected(self, suite: Suite, read: Reader) -> Protected:
        return Protected(("*_test.go",), ("go.work", "go.env"))

    def reads(self, path: str) -> bool:
        return path.endswith(("_test.go", "*.go"))

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        return path.endswith("_test.go")

    def embedded(self, path: str, source: str) -> list[str]:
        return []

    def fit(self, name: str, result: CaseResult) -> int:
        pattern = name_pattern(name.replace(" ", "_")).replace(".*", "[^/]*")
        return int(bool(re.fullmatch(rf"{pattern}(?:/.*)?", result.name)))

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        return {}

    def run(self, trial: Trial) -> SuiteResult:
        files = [
            path
            for path in files_under(trial.cwd, "vendor", "testdata", "node_modules")
            if path.suffix == ".go"
        ]
        declared: dict[Path, dict[str, Path]] = defaultdict(dict)
        planted: dict[Path, bytes] = {}
        name = f"Test{canary().title()}"
        # A failure would keep the rest of a chain from running, so there the planted test only marks the end.
        call = "Log" if "&&" in trial.command else "Fail"
        for path in (path for path in files if path.name.endswith("_test.go")):
            source = path.read_text(errors="replace")
            tests = re.findall(r"(?m)^func\s+((?:Test|Fuzz|Example)\w*)\s*\(", source)
            declared[path.parent].update(dict.fromkeys(tests, path))
            if package := re.search(r"(?m)^package\s+(\w+)", source):
                text = _PLANTED.format(
                    package=package[1].removesuffix("_test"), name=name, call=call
                )
                planted[path.parent / f"{name.lower()[4:]}_test.go"] = text.encode()
        folders = {_import_path(folder): folder for folder in {path.parent for path in files}}
        results: list[CaseResult] = []
        with replaced(planted):
            packages, output = _events(trial, "")
            if not packages:
                return SuiteResult(fault=cut_short(f"`{trial.command}`", output))
            for imported, seen in packages.items():
                folder = folders.get(imported, trial.cwd)
                tests_here, place = declared.get(folder, {}), from_root(trial, folder)
                if not seen.started and seen.ended.get("") is CaseOutcome.FAILED:
                    results.append(CaseResult(place, "", CaseOutcome.FAILED, seen.text or output))
                    continue
                expected = bool(tests_here) and not re.search(r"-run\b", trial.command)
                # TestMain may decide that none of its package's tests can run here.
                expected &= bool(seen.started) or "TestMain" not in tests_here
                if fault := _complete(
                    trial, imported, seen, [*tests_here, name] if expected else []
                ):
                    return SuiteResult(fault=fault)
                if (
                    call == "Fail"
                    and seen.ended.get(name, CaseOutcome.FAILED) is not CaseOutcome.FAILED
                ):
                    return SuiteResult(fault=forged(imported))
                for test, outcome in seen.ended.items():
                    if test not in ("", name):
                        file = from_root(trial, tests_here.get(test.partition("/")[0], folder))
                        detail = "" if outcome is CaseOutcome.PASSED else "".join(seen.output[test])
                        results.append(CaseResult(file, test, outcome, detail))
        return SuiteResult(tuple(results))


def _complete(trial: Trial, path: str, seen: _Package, expected: list[str]) -> Fault | None:
    """A test that panics takes its package down, as every unwritten stub does. Run the tests behind it."""
    last = seen
    while True:
        if last.started - last.ended.keys() or "" not in last.ended:
            return cut_short(path, last.text)
        waiting = [name for name in expected if name not in seen.ended and name != "TestMain"]
        panicked = last.ended[""] is CaseOutcome.FAILED and re.search(r"(?m)^panic: ", last.text)
        if not waiting or not panicked:
            return cut_short(path, last.text) if expected and expected[-1] in waiting else None
        last = _events(trial, f"-run=^({'|'.join(waiting)})$")[0].get(path, _Package())
        if not (fresh := last.ended.keys() - seen.ended.keys()):
            return cut_short(path, seen.text)
        seen.ended.update((name, last.ended[name]) for name in sorted(fresh))
        seen.output.update((name, last.output[name]) for name in fresh)


def _events(trial: Trial, flags: str) -> tuple[dict[str, _Package], str]:
    packages: dict[str, _Package] = defaultdict(_Package)
    builds: dict[str, list[str]] = defaultdict(list)

    def take(line: str) -> None:
        # Before Go 1.24 a failed build is not an event.
        if broken := re.match(r"FAIL\s+(\S+) \[(?:build|setup) failed\]", line):
            packages[broken[1]].ended[""] = CaseOutcome.FAILED
        try:
            event = json.loads(line)
            action, test = event["Action"], event.get("Test", "")
        except (ValueError, TypeError, KeyError):
            return
        if action == "build-output":
            builds[event["ImportPath"]].append(event["Output"])
        if "Package" not in event or test.startswith("Benchmark"):
            return
        package = packages[event["Package"]]
        package.output[test] += [*builds.get(event.get("FailedBuild"), ()), event.get("Output", "")]
        if action == "run":
            package.started.add(test)
        elif action in _OUTCOMES:
            outcomes = (_OUTCOMES[action], package.ended.get(test, CaseOutcome.PASSED))
            package.ended[test] = max(outcomes, key=lambda outcome: outcome.rank)

    line = f'export GOFLAGS="$(go env GOFLAGS) -json -count=1 $LOOPTK_GOFLAGS"\n{trial.command}'
    output = trial.shell(line, {"LOOPTK_GOFLAGS": flags}, take).output
    return packages, output


def _import_path(folder: Path) -> str:
    for top in (folder, *folder.parents):
        if (top / "go.mod").is_file():
            module = re.search(
                r'(?m)^\s*module\s+"?([^\s"]+)', (top / "go.mod").read_text(errors="replace")
            )
            return posixpath.normpath(f"{module[1] if module else ''}/{folder.relative_to(top)}")
    return str(folder)


RUNNER: Runner = Go()
