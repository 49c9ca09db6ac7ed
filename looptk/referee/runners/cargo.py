"""Rust, with `cargo test`."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from looptk.config import Suite
from looptk.referee.results import (
    CaseOutcome,
    CaseResult,
    Fault,
    RunFault,
    SuiteResult,
    worst_of_each,
)
from looptk.referee.runners import libtest, rust_tests
from looptk.referee.runners.libtest import Block
from looptk.referee.runners.planting import canary, cut_short, forged, from_root, replaced
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.referee.syntax import rust, shell

_CARGO_TEST = re.compile(r"\b(cargo(?: \+\S+)?) +test\b")
_CHOICE_OF_TARGETS = r"""(?x)
    [ ] (?: --(?:workspace|all|all-targets|lib|bins|tests|doc)
          | (?:-p|--package|--exclude|--test|--bin) [ =] \S+
        ) (?!\S)
"""
_OVERRIDDEN_FLAGS = r" (?:--no-fail-fast|-q|--quiet|-v+|--verbose)(?!\S)"
_OUR_FLAGS = "--no-fail-fast --message-format=json-render-diagnostics"
_DOCTEST = r"(?P<file>.+?) - (?P<item>.*?) ?\(line (?P<line>\d+)\)"
_ENV = {
    "CARGO_TERM_COLOR": "never",
    "CARGO_TERM_QUIET": "false",
    "CARGO_TERM_VERBOSE": "false",
    "RUST_TEST_NOCAPTURE": "0",
}


class _Target(NamedTuple):
    """A library, a program or a file of tests, as `cargo metadata` describes it."""

    package: str
    name: str
    kind: str
    root: Path
    has_tests: bool
    has_doctests: bool

    @property
    def is_library(self) -> bool:
        return self.kind not in ("bin", "test", "example", "bench", "custom-build")

    @property
    def sources(self) -> Path:
        """The folder that is all its own, or else its first file."""
        if self.is_library or self.root.name == "main.rs":
            return self.root.parent
        return self.root

    def selections(self) -> Iterator[str]:
        """Yield the flags for each run that it takes to test this target alone."""
        package = f"-p {shlex.quote(self.package)}"
        if self.has_tests and self.is_library:
            yield f"{package} --lib"
        elif self.has_tests:
            yield f"{package} --{self.kind} {shlex.quote(self.name)}"
        if self.has_doctests:
            yield f"{package} --doc"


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
            tests=("tests.rs", "*_tests.rs", "*_test.rs", "benches/"),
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
        trial = trial._replace(command=shell.without_comments(trial.command))
        cargo = _CARGO_TEST.search(trial.command)
        if not cargo:
            problem = (
                f"`{trial.command}` must hold `cargo test`. "
                "For another program, use the junit runner."
            )
            return SuiteResult(fault=Fault(RunFault.NO_COMMAND, problem))
        metadata, output = _metadata(trial, cargo[1])
        if not metadata:
            return SuiteResult((CaseResult(from_root(trial, "."), "", CaseOutcome.FAILED, output),))
        targets = list(_targets(metadata))

        name = canary()
        planted = _planted(trial, targets, name)
        results: list[CaseResult] = []
        with replaced(planted):
            blocks, errors = _run(trial, trial.command)
            if errors:
                blocks, results = _run_one_by_one(trial, targets)
        if not blocks and not results:
            return SuiteResult(fault=cut_short(f"`{trial.command}`", errors))

        arguments = trial.command[cargo.end() :].split()
        has_filter = any(not word.startswith("-") for word in arguments)
        for block in blocks:
            where = from_root(trial, block.root) if block.root else "a doctest run"
            if not block.is_complete:
                return SuiteResult(fault=cut_short(where, "\n".join(block.lines)))
            if block.root in planted and _spares(block, name, has_filter):
                return SuiteResult(fault=forged(where))
            results += _results(trial, block, Path(metadata["workspace_root"]), name)
        return SuiteResult(worst_of_each(results))


def _metadata(trial: Trial, cargo: str) -> tuple[Any, str]:
    """Return cargo's description of the workspace, or None, and what cargo printed."""
    file = trial.scratch / "metadata.json"
    line = f"{cargo} metadata --no-deps --format-version 1"
    manifest = re.search(r" --manifest-path[ =]\S+", trial.command)
    if manifest:
        line += manifest[0]
    output = trial.shell(f"{line} > {shlex.quote(str(file))}", _ENV).output
    try:
        return json.loads(file.read_bytes()), output
    except (OSError, ValueError):
        return None, output


def _targets(metadata: Any) -> Iterator[_Target]:
    for package in metadata["packages"]:
        for target in package["targets"]:
            yield _Target(
                package=package["name"],
                name=target["name"],
                kind=target["kind"][0],
                root=Path(target["src_path"]),
                has_tests=target["test"],
                has_doctests=target["doctest"],
            )


def _planted(trial: Trial, targets: list[_Target], name: str) -> dict[Path, bytes]:
    """Return each target's first file, with a test added that must fail."""
    if "&&" in trial.command:
        return {}  # a failure would keep the rest of the chain from running
    test = f"\n#[test]\nfn {name}() {{\n    assert_eq!(1, 2);\n}}\n".encode()
    planted = {}
    for target in targets:
        root = target.root.resolve()
        if target.has_tests and root.is_file() and root.is_relative_to(trial.checkout.resolve()):
            planted[root] = root.read_bytes() + test
    return planted


def _spares(block: Block, planted: str, has_filter: bool) -> bool:
    """Return whether the planted test did not fail, although nothing kept it from running."""
    if not block.announced:
        return False
    if has_filter and " 0 filtered out" not in block.summary:
        return False
    return block.outcomes.get(planted) is not CaseOutcome.FAILED


def _run(trial: Trial, command: str, flags: str = "") -> tuple[list[Block], str]:
    """Return the test programs' output, and the errors if cargo did not get to run them."""
    command = re.sub(_OVERRIDDEN_FLAGS, "", command)
    command = _CARGO_TEST.sub(lambda found: f"{found[0]} {flags} {_OUR_FLAGS}", command)
    output = libtest.Output()
    finished = trial.shell(f"exec 2>&1\n{command}", _ENV, output.hear)
    if output.was_built or finished.succeeded:
        return output.blocks, ""
    return output.blocks, "\n".join(output.text) or "cargo failed"


def _run_one_by_one(trial: Trial, targets: list[_Target]) -> tuple[list[Block], list[CaseResult]]:
    """Run each target by itself. Return the output, and a result for each that does not compile.

    cargo runs nothing if one target does not compile, and a test of unwritten code does not.
    """
    command = re.sub(_CHOICE_OF_TARGETS, "", trial.command)
    chosen = re.findall(r" (?:-p|--package)[ =](\S+)", trial.command)
    excluded = re.findall(r" --exclude[ =](\S+)", trial.command)
    blocks = []
    unloaded = []
    for target in targets:
        if target.package in excluded or (chosen and target.package not in chosen):
            continue
        for selection in target.selections():
            found, errors = _run(trial, command, selection)
            blocks += found
            if not errors:
                continue
            if "requires the features" not in errors:
                place = from_root(trial, target.sources)
                unloaded.append(CaseResult(place, "", CaseOutcome.FAILED, errors))
            break
    return blocks, unloaded


def _results(trial: Trial, block: Block, workspace: Path, planted: str) -> Iterator[CaseResult]:
    details = block.details()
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
            file = _module_file(block.root, test)
        yield CaseResult(from_root(trial, file), name, outcome, details.get(test, ""))


def _module_file(root: Path, test: str) -> Path:
    """Return the file that holds a test, by following its modules from the target's first file."""
    file = root
    folder = root.parent
    for module in test.split("::")[:-1]:
        module = module.removeprefix("r#")
        candidates = (folder / f"{module}.rs", folder / module / "mod.rs")
        found = [path for path in candidates if path.is_file()]
        if found and module not in rust.inline_modules(file.read_text(errors="replace")):
            file = found[0]
        folder /= module
    return file


RUNNER: Runner = Cargo()
