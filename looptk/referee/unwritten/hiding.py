"""Takes the test code that does not compile out of a checkout, for the length of one run.

The compiler says where the errors are, and a syntax tree says which test or helper each is in.
What is taken out is reported as failed, so nothing can vanish this way.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from looptk.referee.results import CaseOutcome, CaseResult, SuiteResult, worst_of_each


class CompileError(NamedTuple):
    file: Path
    line: int
    """From 1, like the column."""
    column: int
    text: str
    unit: str
    """What is compiled together: a package, or a crate's first file."""

    def offset_in(self, source: bytes) -> int:
        """Return the error's place in bytes."""
        lines = source.split(b"\n")
        before = lines[: self.line - 1]
        own = os.fsdecode(b"".join(lines[self.line - 1 : self.line]))
        start_of_line = sum(len(line) + 1 for line in before)
        return start_of_line + len(os.fsencode(own[: self.column - 1]))


@dataclass
class Edited:
    """A file without what did not compile. Tests and helpers have their errors, by name."""

    source: bytes = b""
    tests: defaultdict[str, str] = field(default_factory=lambda: defaultdict(str))
    helpers: defaultdict[str, str] = field(default_factory=lambda: defaultdict(str))


Editor = Callable[[bytes, Sequence[CompileError]], Edited | None]
"""Edits one file. Returns None if one of its errors is not in test code."""


class Hiding:
    """A context manager: on the way out, every file is put back."""

    def __init__(self, checkout: Path, editor: Editor) -> None:
        self._checkout = checkout.resolve()
        self._editor = editor
        self._originals: dict[Path, bytes] = {}
        self._results: list[CaseResult] = []
        self._errors_by_unit: defaultdict[str, list[CompileError]] = defaultdict(list)

    def __enter__(self) -> "Hiding":
        return self

    def __exit__(self, *_: object) -> None:
        for file, content in self._originals.items():
            file.write_bytes(content)

    @property
    def has_hidden(self) -> bool:
        return bool(self._originals)

    def can_hide(self, errors: Iterable[CompileError]) -> bool:
        return any(self._edits_for(own) for own in _by_unit(errors).values())

    def hide(self, errors: Iterable[CompileError]) -> bool:
        """Edit each unit whose errors are all in test code. Returns whether any was edited."""
        written: set[Path] = set()
        for unit, own in _by_unit(errors).items():
            if not written.isdisjoint(error.file for error in own):
                continue  # the errors' places are out of date
            for file, edited in self._edits_for(own).items():
                self._write(file, edited)
                self._errors_by_unit[unit] += [error for error in own if error.file == file]
                written.add(file)
        return bool(written)

    def _edits_for(self, errors: list[CompileError]) -> dict[Path, Edited]:
        edits = {}
        for file in dict.fromkeys(error.file for error in errors):
            if not file.is_file() or not file.is_relative_to(self._checkout):
                return {}
            source = file.read_bytes()
            edited = self._editor(source, [error for error in errors if error.file == file])
            if not edited or edited.source == source:
                return {}
            edits[file] = edited
        return edits

    def _write(self, file: Path, edited: Edited) -> None:
        self._originals.setdefault(file, file.read_bytes())
        file.write_bytes(edited.source)
        path = self._from_root(file)
        for name, text in edited.tests.items():
            self._results.append(CaseResult(path, name, CaseOutcome.FAILED, text, family=name))
        for name, text in edited.helpers.items():
            self._results.append(CaseResult(path, name, CaseOutcome.UNBUILT, text, family=name))

    def added_to(self, seen: SuiteResult) -> SuiteResult:
        """Return a run's results, with a failure for all that was hidden from it."""
        if seen.fault:
            return seen
        results = [*self._results, *seen.results]
        failing = {result.file for result in results if result.outcome is CaseOutcome.FAILED}
        for errors in self._errors_by_unit.values():
            paths = {self._from_root(error.file): error.text for error in errors}
            if failing.isdisjoint(paths):  # no one test is to blame, so the file is
                results += [CaseResult(path, "", CaseOutcome.FAILED, paths[path]) for path in paths]
        return seen._replace(results=worst_of_each(results))

    def _from_root(self, file: Path) -> str:
        return str(file.relative_to(self._checkout))


def _by_unit(errors: Iterable[CompileError]) -> dict[str, list[CompileError]]:
    units = defaultdict(list)
    for error in dict.fromkeys(errors):
        units[error.unit].append(error._replace(file=error.file.resolve()))
    return units


def blanked(source: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    """Return the source without these ranges of bytes. Every line stays where it was.

    Whole lines become empty comments, which a check of the formatting accepts.
    """
    for start, end in sorted(_outermost(set(spans)), reverse=True):
        indent = source[source.rfind(b"\n", 0, start) + 1 : start]
        rest_of_line = source[end:].partition(b"\n")[0]
        if indent.strip() or rest_of_line.strip():
            gap = re.sub(rb"[^\r\n]", b" ", source[start:end])
        else:
            gap = b"//" + (b"\n" + indent + b"//") * source.count(b"\n", start, end)
        source = source[:start] + gap + source[end:]
    return source


def _outermost(spans: set[tuple[int, int]]) -> list[tuple[int, int]]:
    return [
        (start, end)
        for start, end in spans
        if not any(first <= start and end <= last for first, last in spans - {(start, end)})
    ]
