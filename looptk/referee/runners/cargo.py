"""Rust, with `cargo test`."""

import itertools
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from looptk.config import Suite
from looptk.referee.results import CaseOutcome, CaseResult, SuiteResult, worst_of_each
from looptk.referee.runners import cargo_targets, faults, libtest, rust_tests
from looptk.referee.runners.cargo_targets import Workspace
from looptk.referee.runners.compiled import Attempt, until_it_compiles
from looptk.referee.runners.faults import Unusable
from looptk.referee.runners.interception import Call, Interception
from looptk.referee.runners.libtest import Block
from looptk.referee.runners.planting import canary, from_root
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.referee.syntax import rust_modules
from looptk.referee.unwritten import rust as unwritten
from looptk.referee.unwritten.hiding import CompileError, Hiding

_CHOOSE_TARGETS = ("--workspace", "--all", "--all-targets", "--lib", "--bins", "--tests", "--doc")
_NAME_A_TARGET = ("-p", "--package", "--exclude", "--test", "--bin")
_DOCTEST = r"(?P<file>.+?) - (?P<item>.*?) ?\(line (?P<line>\d+)\)"


class Cargo(Runner):
    command = "cargo test --workspace"
    caches = (
        "**/target/debug/",
        "**/target/release/",
        "**/target/tmp/",
        "**/target/.rust*_info.json",
        "**/target/CACHEDIR.TAG",
    )

    def protected(self, suite: Suite, read: Reader) -> Protected:
        return Protected(
            tests=("tests.rs", "*_tests.rs", "*_test.rs"),
            settings=(".cargo/", "rust-toolchain*"),
        )

    def reads(self, path: str) -> bool:
        return path.endswith(".rs")

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        return "tests" in path.removesuffix(".rs").split("/")

    def embedded(self, path: str, source: str) -> list[str]:
        if not path.endswith(".rs"):
            return []
        return rust_tests.pieces(source)

    def fit(self, name: str, result: CaseResult) -> int:
        if result.name == name:
            return 3
        pattern = name_pattern(name.removeprefix("crate::")).replace(".*", "[^:]*")
        if re.fullmatch(rf"(?:\w+::)*{pattern}(?:\[.*\])?", result.name):
            return 3 if "*" in name else 2
        names_its_module = re.fullmatch(rf"(?:\w+::)*{pattern}::.*", result.name)
        return 1 if names_its_module else 0

    def run(self, trial: Trial) -> SuiteResult:
        try:
            workspace = cargo_targets.workspace_of(trial)
        except cargo_targets.Unreadable as error:
            everything = from_root(trial, ".")
            return SuiteResult((CaseResult(everything, "", CaseOutcome.FAILED, str(error)),))
        with Hiding(trial.checkout, unwritten.edited) as hiding:
            return until_it_compiles(
                trial, hiding, lambda each: _Run(each, workspace).make(hiding), self.command
            )


class _Run:
    """One run of the suite's command."""

    def __init__(self, trial: Trial, workspace: Workspace) -> None:
        self._trial = trial
        self._workspace = workspace
        self._planted = canary()
        # In a whole run its failure is the expected one, so that the run may end well.
        self._outcome_of_planted = CaseOutcome.FAILED if trial.only else CaseOutcome.PASSED
        self._planted_files = self._files_to_plant_in()
        self._interception = Interception(trial, "cargo", self._planted_files)
        self._results: list[CaseResult] = []
        self._complaints: list[str] = []

    def _files_to_plant_in(self) -> dict[Path, str]:
        expected = "" if self._trial.only else "#[should_panic]\n"
        test = f"\n#[test]\n{expected}fn {self._planted}() {{\n    assert_eq!(1, 2);\n}}\n"
        checkout = self._trial.checkout.resolve()
        targets = [each for each in self._workspace.targets if each.has_tests and each.has_harness]
        roots = [target.root.resolve() for target in targets]
        return {root: test for root in roots if root.is_file() and root.is_relative_to(checkout)}

    def make(self, hiding: Hiding) -> Attempt:
        calls, finished = self._interception.run()
        if not calls:
            fault = faults.never_started(self._trial.command, "cargo test", finished)
            return Attempt(SuiteResult(fault=fault), self._errors_of_compiling())
        outputs = [libtest.Output(call.lines()) for call in calls]
        errors = self._errors_in(outputs)
        if hiding.can_hide(errors):
            return Attempt(SuiteResult(), errors)
        errors = []
        for call, output in zip(calls, outputs, strict=True):
            if output.was_built or not call.status:
                self._read(call, output)
            else:
                errors += self._run_one_by_one(call, output)
        complaint = "\n".join([*self._complaints, faults.complaint(finished)]).strip()
        return Attempt(SuiteResult(worst_of_each(self._results), None, complaint), errors)

    def _errors_in(self, outputs: Iterable[libtest.Output]) -> list[CompileError]:
        messages = [message for output in outputs for message in output.diagnostics]
        errors = [unwritten.error_in(message, self._workspace.root) for message in messages]
        return [error for error in errors if error]

    def _errors_of_compiling(self) -> list[CompileError]:
        """Return why the tests do not compile, which may be why a step before them failed."""
        lines: list[str] = []
        subcommand = "test --workspace --no-run --message-format=json"
        self._trial.shell(cargo_targets.cargo_for(self._trial, subcommand), None, lines.append)
        return self._errors_in([libtest.Output(lines)])

    def _read(self, call: Call, output: libtest.Output) -> None:
        for block in output.blocks:
            where = from_root(self._trial, block.root) if block.root else "a doctest run"
            if not block.is_complete:
                raise Unusable(faults.cut_short(where, "\n".join(block.lines)))
            if block.root in self._planted_files and self._is_forged(call, block):
                raise Unusable(faults.forged(where))
            self._results += _results(self._trial, block, self._workspace.root, self._planted)
        if output.has_an_unexplained_failure:
            self._complaints.append("\n".join(output.text))

    def _is_forged(self, call: Call, block: Block) -> bool:
        """Return whether the planted test went wrong, although nothing kept it from running."""
        if not block.announced:
            return False
        arguments = call.argv[_position_of_test(call) + 1 :]
        may_filter = any(not word.startswith("-") or word == "--ignored" for word in arguments)
        if may_filter and " 0 filtered out" not in block.summary:
            return False
        return block.outcomes.get(self._planted) is not self._outcome_of_planted

    def _run_one_by_one(self, call: Call, whole: libtest.Output) -> list[CompileError]:
        """Run each target by itself, since cargo runs none if one does not compile."""
        before, after = _without_targets(call)
        chosen = _values_of(call, "-p", "--package")
        excluded = _values_of(call, "--exclude")
        known = len(self._results)
        errors = []
        for target in self._workspace.targets:
            if target.package in excluded or (chosen and target.package not in chosen):
                continue
            for selection in target.selections():
                alone = self._interception.call([*before, *selection, *after], like=call)
                output = libtest.Output(alone.lines())
                if output.was_built or not alone.status:
                    self._read(alone, output)
                    continue
                text = "\n".join(output.text)
                if "requires the features" not in text:
                    place = from_root(self._trial, target.sources)
                    self._results.append(CaseResult(place, "", CaseOutcome.FAILED, text))
                    errors += self._errors_in([output])
                break
        if len(self._results) == known:
            raise Unusable(faults.cut_short(f"`{shlex.join(call.argv)}`", "\n".join(whole.text)))
        if not any(not result.name for result in self._results[known:]):
            self._complaints.append("\n".join(whole.text))  # such as an example that is broken
        return errors


def _position_of_test(call: Call) -> int:
    return next(position for position, word in enumerate(call.argv) if word in ("test", "t"))


def _words(call: Call) -> list[str]:
    """Return a call's words, with `--package=a` as two."""
    words = []
    for word in call.argv:
        name, _, value = word.partition("=")
        words += [name, value] if value and name in _NAME_A_TARGET else [word]
    return words


def _values_of(call: Call, *options: str) -> list[str]:
    return [value for option, value in itertools.pairwise(_words(call)) if option in options]


def _without_targets(call: Call) -> tuple[list[str], list[str]]:
    """Return a call's words up to `test`, and the rest, less those that choose what to test."""
    end = _position_of_test(call) + 1
    rest = [
        word
        for before, word in itertools.pairwise(_words(call)[end - 1 :])
        if word not in (*_CHOOSE_TARGETS, *_NAME_A_TARGET) and before not in _NAME_A_TARGET
    ]
    return call.argv[:end], rest


def _results(trial: Trial, block: Block, workspace: Path, planted: str) -> Iterator[CaseResult]:
    details = block.details()
    modules = rust_modules.of_crate(block.root) if block.root else []
    for test, outcome in block.outcomes.items():
        if test.endswith(planted):
            continue
        file = workspace
        name = test
        doctest = re.fullmatch(_DOCTEST, test)
        if doctest:
            file = workspace / doctest["file"]
            # In brackets, the line is a case's id, which may change.
            name = f"{doctest['item'] or 'crate'}[doctest {doctest['line']}]"
        elif block.root:
            file = rust_modules.file_of(test, modules)
        yield CaseResult(from_root(trial, file), name, outcome, details.get(test, ""))


RUNNER: Runner = Cargo()
