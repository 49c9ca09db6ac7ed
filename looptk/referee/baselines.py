"""Remembers what was seen on a tree, so that a landing's run is the next task's baseline."""

import contextlib
import json
from pathlib import Path

from looptk.referee.results import CaseOutcome, CaseResult, Observed, RedExit, SuiteRun

_SECONDS = "suite-seconds"
_KEPT_ON_DISK = 8
_KEPT_IN_MEMORY = 4


class Baselines:
    """Keyed by the tree less the state files. A stored result reads back whole, detail and all."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen_here: dict[str, SuiteRun] = {}
        self._last_read: dict[str, SuiteRun] = {}

    def from_this_process(self, key: str) -> SuiteRun | None:
        """Return what this process saw."""
        return self._seen_here.get(key)

    def from_disk(self, key: str) -> SuiteRun | None:
        """Return what an earlier process saw.

        The machine may have changed since, so this never proves a row and never stops a run.
        """
        seen = self._last_read.get(key)
        if seen:
            return seen
        try:
            seen = _decoded((self._folder / key).read_bytes())
        except (OSError, ValueError, KeyError, TypeError):
            return None  # absent, torn or in an older shape, which costs one run of the suite
        self._last_read = {key: seen}
        return seen

    def latest_seconds(self) -> float:
        """Return what the suite took when it was last stored; 0 if that is not known."""
        try:
            return float((self._folder.with_name(_SECONDS)).read_text())
        except (OSError, ValueError):
            return 0

    def store(self, key: str, seen: SuiteRun) -> None:
        """Remember a run. One with a fault or a failed gate is not kept for other processes."""
        latest = list(self._seen_here.items())[1 - _KEPT_IN_MEMORY :]
        self._seen_here = {**dict(latest), key: seen}
        self._last_read = {}
        with contextlib.suppress(OSError):
            if seen.faults or seen.failed_gates:
                (self._folder / key).unlink(missing_ok=True)
                return
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / key).write_text(_encoded(seen))
            self._folder.with_name(_SECONDS).write_text(str(seen.seconds))
            oldest_first = sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)
            for file in oldest_first[:-_KEPT_ON_DISK]:
                file.unlink()


def _encoded(seen: SuiteRun) -> str:
    results = [
        (result.file, result.name, result.outcome.name, result.detail, result.suite, result.family)
        for result in seen.results
    ]
    stored = {
        "results": results,
        "rewritten": seen.rewritten,
        "red_exits": seen.red_exits,
        "observed": seen.observed,
        "seconds": seen.seconds,
    }
    return json.dumps(stored)


def _decoded(data: bytes) -> SuiteRun:
    stored = json.loads(data)
    results = tuple(
        CaseResult(file, name, CaseOutcome[outcome], detail, suite, family)
        for file, name, outcome, detail, suite, family in stored["results"]
    )
    red_exits = tuple(RedExit(*each) for each in stored["red_exits"])
    opened, python = stored["observed"]
    observed = Observed(tuple((file, reader) for file, reader in opened), python)
    rewritten = tuple(stored["rewritten"])
    return SuiteRun(
        results,
        rewritten=rewritten,
        red_exits=red_exits,
        observed=observed,
        seconds=stored.get("seconds", 0),
    )
