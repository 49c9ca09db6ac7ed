"""The libraries, programs and files of tests in a workspace, as `cargo metadata` has them."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from looptk.referee.runners.protocol import Trial


class Target(NamedTuple):
    package: str
    name: str
    kind: str
    root: Path
    has_tests: bool
    has_doctests: bool
    has_harness: bool
    """False for `harness = false`: it has its own `main`, and runs no planted test."""

    @property
    def is_library(self) -> bool:
        return self.kind not in ("bin", "test", "example", "bench", "custom-build")

    @property
    def sources(self) -> Path:
        """The folder that is all its own, or else its first file."""
        if self.is_library or self.root.name == "main.rs":
            return self.root.parent
        return self.root

    def selections(self) -> Iterator[list[str]]:
        """Yield the flags for each run that it takes to test this target alone."""
        if self.has_tests and self.is_library:
            yield ["-p", self.package, "--lib"]
        elif self.has_tests:
            yield ["-p", self.package, f"--{self.kind}", self.name]
        if self.has_doctests:
            yield ["-p", self.package, "--doc"]


class Workspace(NamedTuple):
    root: Path
    targets: list[Target]


class Unreadable(Exception):
    """cargo cannot read the manifests. The text is what it printed."""


def cargo_for(trial: Trial, subcommand: str) -> str:
    """Return a line that runs a subcommand with the suite's own toolchain and manifest."""
    program = re.search(r"((?:[^\s;&|(=]*/)?\bcargo(?: \+\S+)?) +test\b", trial.command)
    manifest = re.search(r" --manifest-path[ =]\S+", trial.command)
    return f"{program[1] if program else 'cargo'} {subcommand}{manifest[0] if manifest else ''}"


def workspace_of(trial: Trial) -> Workspace:
    file = trial.scratch / "metadata.json"
    line = cargo_for(trial, "metadata --no-deps --format-version 1")
    output = trial.shell(f"{line} > {shlex.quote(str(file))}").output
    try:
        metadata = json.loads(file.read_bytes())
    except (OSError, ValueError):
        raise Unreadable(output) from None
    targets = [target for package in metadata["packages"] for target in _targets(package)]
    return Workspace(Path(metadata["workspace_root"]), targets)


def _targets(package: Any) -> Iterator[Target]:
    try:
        manifest = tomllib.loads(Path(package["manifest_path"]).read_text(encoding="utf-8-sig"))
    except ValueError:  # cargo reads a newer TOML
        manifest = {}
    for target in package["targets"]:
        kind = target["kind"][0]
        tables = manifest.get(kind) if kind in ("bin", "test", "example", "bench") else None
        named = [table for table in tables or () if table.get("name") == target["name"]]
        if kind.endswith("lib") or kind == "proc-macro":
            named = [manifest.get("lib", {})]
        yield Target(
            package=package["name"],
            name=target["name"],
            kind=kind,
            root=Path(target["src_path"]),
            has_tests=target["test"],
            has_doctests=target["doctest"],
            has_harness=all(table.get("harness", True) for table in named),
        )
