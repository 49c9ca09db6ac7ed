"""Runs a command with `hooks/probes/intercept.py` in place of `go` or `cargo`.

So the command may be a chain, a Makefile or a script, and no other step is given looptk's flags.
"""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.referee.runners import faults
from looptk.referee.runners.protocol import Trial
from looptk.resources import shipped

if TYPE_CHECKING:
    from looptk.process.supervisor import Finished


@dataclass(frozen=True)
class Call:
    """One `go test` or `cargo test`, as the command asked for it."""

    argv: list[str]
    cwd: str
    env: dict[str, str]
    status: int
    log: Path

    def lines(self) -> Iterator[str]:
        with self.log.open(errors="replace", newline="\n") as file:
            for line in file:
                yield line.rstrip("\r\n")


class Interception:
    def __init__(self, trial: Trial, program: str, planted: Mapping[Path, str]) -> None:
        """`planted` is text to add to files, old or new, while a call is under way."""
        self._trial = trial
        self._program = program
        self._folder = trial.scratch / "intercept"
        self._handed_out = 0
        script = self._folder / "intercept.py"
        self._launcher = shlex.join([sys.executable, "-IS", str(script)])

        shutil.rmtree(self._folder, ignore_errors=True)
        (self._folder / "bin").mkdir(parents=True)
        script.write_bytes(shipped("hooks/probes/intercept.py").read_bytes())
        orders = {"program": program, "planted": {str(file): planted[file] for file in planted}}
        (self._folder / "orders.json").write_text(json.dumps(orders))
        stand_in = self._folder / "bin" / program
        stand_in.write_text(f'#!/bin/sh\nexec {self._launcher} {program} "$@"\n')
        stand_in.chmod(0o755)

    def run(self) -> tuple[list[Call], "Finished"]:
        """Run the suite's command. Failed tests do not make it fail."""
        by_its_path = rf"(?<![^\s;&|(])(?=[^\s;&|(=]*/{self._program} +(?:\+\S+ +)?test\b)"
        command = re.sub(by_its_path, lambda _: f"{self._launcher} ", self._trial.command)
        first_on_path = f'export PATH={shlex.quote(str(self._folder / "bin"))}:"$PATH"'
        finished = self._trial.shell(f"{first_on_path}\n{command}")
        return self._new_calls(), finished

    def call(self, argv: Sequence[str], like: Call | None = None, first: str = "") -> Call:
        """Make one call, in the folder and environment of an earlier one. `first` is shell."""
        folder = shlex.quote(like.cwd if like else ".")
        line = f"cd {folder}\n{first}\n{self._launcher} {shlex.join(argv)}"
        finished = self._trial.shell(line, like.env if like else None)
        calls = self._new_calls()
        if not calls:
            raise faults.Unusable(faults.cut_short(f"`{shlex.join(argv)}`", finished.output))
        return calls[0]

    def _new_calls(self) -> list[Call]:
        logs = sorted(self._folder.glob("call-*.out"))[self._handed_out :]
        self._handed_out += len(logs)
        faults.require_readable_size(logs)
        calls = []
        for log in logs:
            try:
                calls.append(Call(**json.loads(log.with_suffix(".json").read_bytes()), log=log))
            except (OSError, ValueError):
                what = f"`{self._program} test`"
                raise faults.Unusable(faults.cut_short(what, "It was killed.")) from None
        return calls
