"""Reads what `cargo test` prints. libtest, Rust's test harness, has no stable machine format."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from looptk.referee.results import CaseOutcome

_CARGOS_MESSAGE = '{"reason":"'
_PROGRAM_STARTS = r"\s+Running .*/([^/]+)\)$|\s+Doc-tests "
_PROGRAM_FAILED = r"error: (?:doc)?test failed"
_TESTS_START = r"running (\d+) tests?"
_TEST_STARTS = r"\btest (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (.*)"
_VERDICT = r"^ignored|ok$|FAILED$"
_OUTCOMES = {"ok": CaseOutcome.PASSED, "ignored": CaseOutcome.SKIPPED, "FAILED": CaseOutcome.FAILED}


@dataclass
class Block:
    """What one test program printed, from `running N tests` to its summary."""

    root: Path | None
    """The target's first source file; None for doctests."""
    announced: int
    outcomes: dict[str, CaseOutcome] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    summary: str = ""
    _running: str = ""
    _is_past_the_verdicts: bool = False

    @property
    def is_complete(self) -> bool:
        return bool(self.summary) and len(self.outcomes) == self.announced

    def hear(self, line: str) -> None:
        self.lines.append(line)
        if line.startswith("test result: "):
            self.summary = line
        elif line in ("failures:", "successes:"):
            self._is_past_the_verdicts = True
        elif not self._is_past_the_verdicts:
            self._note_verdict(line)

    def _note_verdict(self, line: str) -> None:
        started = re.search(_TEST_STARTS, line)
        if started:
            self._running = started[1].strip()  # libtest-mimic pads it
            line = started[2]
        # A child process may print between a test's name and its verdict.
        verdict = re.search(_VERDICT, line)
        if self._running and verdict:
            self.outcomes[self._running] = _OUTCOMES[verdict[0]]
            self._running = ""

    def details(self) -> dict[str, str]:
        """Return what each failed test printed, by its name."""
        before_the_list = "\n".join(self.lines).rpartition("\nfailures:")[0]
        sections = re.split(r"(?m)^---- (.+) stdout ----$", before_the_list)
        return dict(zip(sections[1::2], sections[2::2], strict=True))


class Output:
    """What one `cargo test --message-format=json` printed."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.blocks: list[Block] = []
        self.was_built = False
        self.text: list[str] = []
        """The lines that are meant for a person."""
        self.diagnostics: list[Any] = []
        self._root_by_program: dict[str, Path] = {}
        self._root: Path | None = None
        for line in lines:
            self._hear(line)

    @property
    def has_an_unexplained_failure(self) -> bool:
        """Whether a program failed that shows no failed test, as one without libtest may."""
        failed = [line for line in self.text if re.match(_PROGRAM_FAILED, line)]
        explained = [each for each in self.blocks if CaseOutcome.FAILED in each.outcomes.values()]
        return len(failed) > len(explained)

    def _hear(self, line: str) -> None:
        if not line.startswith(_CARGOS_MESSAGE):
            self.text.append(line)
        if self.blocks and not self.blocks[-1].summary:
            self.blocks[-1].hear(line)
        elif line.startswith(_CARGOS_MESSAGE):
            self._note_message(line)
        elif program := re.match(_PROGRAM_STARTS, line):
            self._root = self._root_by_program.get(program[1])
        elif count := re.fullmatch(_TESTS_START, line):
            self.blocks.append(Block(self._root, int(count[1])))

    def _note_message(self, line: str) -> None:
        try:
            message = json.loads(line)
        except ValueError:
            return
        self.was_built = message.get("success", self.was_built)
        if message["reason"] == "compiler-message":
            self.diagnostics.append(message)
            if message["message"]["level"] == "error":
                self.text.append(message["message"]["rendered"])
        if message.get("executable"):
            program = Path(message["executable"]).name
            self._root_by_program[program] = Path(message["target"]["src_path"]).resolve()
