"""Go, with `go test`."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from looptk.config import Suite
from looptk.referee.results import CaseOutcome, CaseResult, SuiteResult, worst_of_each
from looptk.referee.runners import faults
from looptk.referee.runners.compiled import Attempt, until_it_compiles
from looptk.referee.runners.faults import Unusable
from looptk.referee.runners.go_events import ITSELF, Events, Package
from looptk.referee.runners.interception import Call, Interception
from looptk.referee.runners.planting import canary, files_under, from_root
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.referee.syntax import go
from looptk.referee.unwritten import go as unwritten
from looptk.referee.unwritten.hiding import CompileError, Hiding

_COMPILE_THE_TESTS = "-test -export -f '{{with .Error}}{{.}}{{end}}'"
_LEFT_OUT = "-f '{{range .IgnoredGoFiles}}{{$.Dir}}/{{println .}}{{end}}'"
_NOT_PACKAGES = ("vendor", "testdata", "node_modules")
_SUMMARY_OF_A_PACKAGE = r"(?m)^(?:ok  |FAIL)\t\S+"
_FAILED_PACKAGE = r"(?m)^FAIL\t\S+"
_PLANTED = """\
package {package}_test

import "testing"

func {name}(t *testing.T) {{
\tt.{call}()
}}
"""


@dataclass
class _Folder:
    """What the source files in one folder declare."""

    path: Path
    package: str = ""
    """Empty if it has no test file."""
    tests: dict[str, Path] = field(default_factory=dict)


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
        found = {_module_of(folder.path) for folder in _folders(trial.cwd) if folder.package}
        modules = sorted(filter(None, found))
        left_out = {Path(line) for each in modules for line in _listed(trial, each, _LEFT_OUT)}
        with Hiding(trial.checkout, unwritten.edited) as hiding:
            # Before the run: else the packages that do compile would be tested in every round.
            for module in modules:
                while hiding.hide(_compile_errors(trial, module)):
                    pass
            return until_it_compiles(
                trial, hiding, lambda each: _Run(each, left_out).make(), self.command
            )


def _listed(trial: Trial, module: Path, options: str) -> list[str]:
    """Return what `go list` prints of a module's packages, under the command's own build tags."""
    tags = "".join(re.findall(r" -tags[ =][\w,.]+", trial.command)[:1])
    lines: list[str] = []
    line = f"cd {shlex.quote(str(module))} && go list -e{tags} {options} ./... || true"
    trial.shell(line, None, lines.append)
    return lines


def _compile_errors(trial: Trial, module: Path) -> list[CompileError]:
    output = "\n".join(_listed(trial, module, _COMPILE_THE_TESTS))
    return list(unwritten.errors_in(output, module))


class _Run:
    """One run of the suite's command."""

    def __init__(self, trial: Trial, left_out: Collection[Path]) -> None:
        self._trial = trial
        self._folders = {
            _import_path(folder.path): folder for folder in _folders(trial.cwd, left_out)
        }
        self._planted = f"Test{canary().title()}"
        # In a whole run it only marks the end: TestMain may have checks for when all has passed.
        self._must_fail = trial.only is not None
        self._interception = Interception(trial, "go", self._planted_files())
        self._results: list[CaseResult] = []
        self._complaints: list[str] = []
        self._errors: list[CompileError] = []

    def _planted_files(self) -> dict[Path, str]:
        """Return a new file for each package with tests. Its one test starts after theirs."""
        file_name = self._planted.removeprefix("Test").lower() + "_test.go"
        call = "Fail" if self._must_fail else "Log"
        return {
            each.path / file_name: _PLANTED.format(
                package=each.package, name=self._planted, call=call
            )
            for each in self._folders.values()
            if each.package
        }

    def make(self) -> Attempt:
        command = self._trial.command
        calls, finished = self._interception.run()
        complaint = faults.complaint(finished)
        if not calls and re.search(_SUMMARY_OF_A_PACKAGE, finished.output):
            # A script has found go by another way than PATH, so failed tests have failed it too.
            calls = [self._interception.call(["sh", "-c", command], first=_flags("-json -count=1"))]
            if re.search(_FAILED_PACKAGE, finished.output):
                complaint = ""
        if not calls:
            return Attempt(SuiteResult(fault=faults.never_started(command, "go test", finished)))
        for call in calls:
            self._read(call)
        complaint = "\n".join([*self._complaints, complaint]).strip()
        return Attempt(SuiteResult(worst_of_each(self._results), None, complaint), self._errors)

    def _read(self, call: Call) -> None:
        events = Events(call.lines())
        if not events.packages and call.status:
            raise Unusable(faults.cut_short(f"`{shlex.join(call.argv)}`", events.tools_output))
        self._errors += unwritten.errors_in(events.tools_output, Path(call.cwd))
        for import_path, seen in events.packages.items():
            folder = self._folders.get(import_path, _Folder(self._trial.cwd))
            if seen.has_failed and not seen.started:
                place = from_root(self._trial, folder.path)
                detail = seen.text if ".go:" in seen.text else events.tools_output + seen.text
                self._results.append(CaseResult(place, "", CaseOutcome.FAILED, detail))
                continue
            self._run_tests_behind_panics(call, import_path, seen, folder)
            if self._must_fail and seen.ended.get(self._planted) not in (None, CaseOutcome.FAILED):
                raise Unusable(faults.forged(import_path))
            if seen.has_failed and not seen.has_a_failed_test:
                self._complaints.append("".join(seen.output[ITSELF]))
            self._results += self._results_of(folder, seen)

    def _expected_tests(self, call: Call, folder: _Folder, seen: Package) -> list[str]:
        """Return the tests that a whole run of the package may have, if that is known."""
        asked = " ".join([*call.argv, call.env.get("GOFLAGS", "")])
        if not folder.tests or re.search(r"-(?:test\.)?run\b|\.go\b(?![/.])", asked):
            return []
        # TestMain may decide that none of its package's tests can run here.
        if "TestMain" in folder.tests and not seen.started:
            return []
        return [test for test in (*folder.tests, self._planted) if test != "TestMain"]

    def _run_tests_behind_panics(
        self, call: Call, import_path: str, seen: Package, folder: _Folder
    ) -> None:
        """Run the tests that a panic kept from running, and add them to `seen`.

        A test that panics takes its package down, as every unwritten stub does. Raises Unusable if
        the package ended early for another reason.
        """
        expected = self._expected_tests(call, folder, seen)
        latest = seen
        while latest.has_panicked:
            if not latest.has_a_failed_test:  # the panic was in a goroutine that a test started
                for test in latest.under_way:
                    seen.end(test, CaseOutcome.FAILED)
                    seen.output[test] = [latest.text]
            waiting = [test for test in expected if test not in seen.ended]
            if not waiting:
                return
            only_those = _flags(f"-run=^({'|'.join(waiting)})$")
            again = self._interception.call(call.argv, like=call, first=only_those)
            latest = Events(again.lines()).packages[import_path]
            fresh = latest.ended.keys() - seen.ended.keys()
            is_stuck = not fresh and (latest.has_a_failed_test or not latest.under_way)
            if latest.has_panicked and is_stuck:
                raise Unusable(faults.cut_short(import_path, latest.text))
            for test in sorted(fresh):
                seen.ended[test] = latest.ended[test]
                seen.output[test] = latest.output[test]
        # An example without output never runs, but the planted test does.
        if not latest.has_ended or (expected and self._planted not in seen.ended):
            raise Unusable(faults.cut_short(import_path, latest.text))

    def _results_of(self, folder: _Folder, seen: Package) -> Iterator[CaseResult]:
        for test, outcome in seen.ended.items():
            if test in (ITSELF, self._planted):
                continue
            function = test.partition("/")[0]
            file = from_root(self._trial, folder.tests.get(function, folder.path))
            detail = "" if outcome is CaseOutcome.PASSED else "".join(seen.output[test])
            yield CaseResult(file, test, outcome, detail, family=function)


def _flags(flags: str) -> str:
    """Return shell that gives these flags to every `go test` after it."""
    return f'export GOFLAGS="$(go env GOFLAGS) "{shlex.quote(flags)}'


def _folders(top: Path, left_out: Collection[Path] = ()) -> list[_Folder]:
    """`left_out` are files for another platform or tag, which count only where no other does."""
    folders: dict[Path, _Folder] = {}
    files = [path for path in files_under(top, *_NOT_PACKAGES) if path.suffix == ".go"]
    with_tests = {path.parent for path in files if path.name.endswith("_test.go")}
    for path in sorted(files, key=lambda path: path in left_out):
        folder = folders.setdefault(path.parent, _Folder(path.parent))
        is_a_test_file = path.name.endswith("_test.go")
        if path.parent not in with_tests or (folder.package and not is_a_test_file):
            continue
        outline = go.outline(path.read_text(errors="replace"))
        folder.package = folder.package or outline.package.removesuffix("_test")
        for function in outline.functions:
            if is_a_test_file and function.startswith(("Test", "Fuzz", "Example")):
                folder.tests.setdefault(function, path)
    return list(folders.values())


def _module_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if (top / "go.mod").is_file()), None)


def _import_path(folder: Path) -> str:
    top = _module_of(folder)
    if not top:
        return str(folder)
    module = go.module_in((top / "go.mod").read_text(errors="replace"))
    return posixpath.normpath(f"{module}/{folder.relative_to(top)}")


RUNNER: Runner = Go()
