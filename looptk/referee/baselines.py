"""Remembers what was seen on a tree, so that a landing's run is the next task's baseline."""

import contextlib
import json
from pathlib import Path

from looptk.referee.results import CaseOutcome, CaseResult, SuiteRun

_KEPT = 8


class Baselines:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[str, SuiteRun] = {}
        self._read: dict[str, SuiteRun] = {}

    def witnessed(self, key: str) -> SuiteRun | None:
        """What this process saw."""
        return self._seen.get(key)

    def recalled(self, key: str) -> SuiteRun | None:
        """What an earlier process saw. The machine may have changed since, so it never proves a row."""
        if seen := self._read.get(key):
            return seen
        try:
            results, rewritten = json.loads((self._folder / key).read_bytes())
            found = (
                CaseResult(file, name, CaseOutcome[outcome], suite=suite)
                for file, name, outcome, suite in results
            )
            seen = SuiteRun(tuple(found), rewritten=tuple(rewritten))
        except (OSError, ValueError, KeyError, TypeError):
            return None
        self._read = {key: seen}
        return seen

    def store(self, key: str, seen: SuiteRun) -> None:
        self._seen = {**dict(list(self._seen.items())[-3:]), key: seen}
        self._read = {}
        if seen.faults or seen.failed_gates:
            return
        results = [(r.file, r.name, r.outcome.name, r.suite) for r in seen.results]
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / key).write_text(json.dumps([results, seen.rewritten]))
            for old in sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)[
                :-_KEPT
            ]:
                old.unlink()
