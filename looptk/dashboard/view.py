"""What the dashboard shows and does, apart from how it is drawn."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from looptk.agents.usage import amount
from looptk.commands.opening import open_project
from looptk.commands.status import overview
from looptk.errors import LooptkError
from looptk.loop import stop_note as notes
from looptk.project import followups as deferring
from looptk.project import journal
from looptk.project import run_lock as running
from looptk.project.project import Project
from looptk.text import printable

_TAIL = 32 << 10
_MERGING = ("queue", "land")


@dataclass
class Snapshot:
    running: str | None = None
    lanes: list[dict[str, Any]] = field(default_factory=list)
    queue: list[str] = field(default_factory=list)
    cost: float | None = None
    partial: bool = False
    last_task: str | None = None
    complete: int | None = None
    total: int | None = None
    milestone: str | None = None
    ready: list[str] = field(default_factory=list)
    followups: list[dict[str, str]] = field(default_factory=list)
    stop: dict[str, str] | None = None
    problems: list[str] = field(default_factory=list)


@contextlib.contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except (LooptkError, OSError) as error:
        if str(error) not in problems:
            problems.insert(0, str(error))


class View:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder: Path = project.worktrees[0].path
        self._journal: tuple[int, list[float | None], str | None] = (0, [], None)

    def snapshot(self) -> Snapshot:
        """Each part is read by itself, so that a broken file hides only what it holds."""
        found = Snapshot()
        with _noting(found.problems):
            self._project = open_project(self.folder, found.problems.append)
        project = self._project
        with _noting(found.problems):
            if run := running.current(project):
                found.running = str(run)
                doing = [each for each in running.activity(project) if _is_lane(each)]
                found.lanes = sorted(doing, key=lambda each: each["id"])
                found.queue = [each["id"] for each in doing if each["stage"] in _MERGING]
        with _noting(found.problems):
            costs, found.last_task = self._history()
            reported = [cost for cost in costs if cost is not None]
            found.cost, found.partial = (
                round(sum(reported), 6) if reported else None,
                0 < len(reported) < len(costs),
            )
        with _noting(found.problems):
            items = sorted(deferring.open_items(project), key=lambda item: item.severity)
            found.followups = [
                {"id": item.id, "severity": item.severity, "title": item.title} for item in items
            ]
        with _noting(found.problems):
            facts = overview(project)
            waiting = {each["id"] for each in facts["waiting"]}
            found.ready = [name for name in facts["ready"] if name not in waiting]
            found.complete, found.total = (
                facts["counts"].get("COMPLETE", 0),
                sum(facts["counts"].values()),
            )
            found.milestone, found.stop = facts["milestone"], facts["stop"]
        return found

    def _history(self) -> tuple[list[float | None], str | None]:
        """The cost of each call since the last stop, and the task last worked on."""
        path = self._project.runtime / "journal.jsonl"
        size = path.stat().st_size if path.exists() else 0
        if size != self._journal[0]:
            costs, task = list[float | None](), None
            for entry in journal.entries(self._project):
                if entry.get("kind") == "stop":
                    costs = []
                # A boundary has no task, and its usage is a total of the calls before it.
                elif isinstance(entry.get("task"), str):
                    task = entry["task"]
                    if isinstance(usage := entry.get("usage"), dict):
                        costs += [amount(usage.get("cost"))] + [None] * bool(usage.get("partial"))
            self._journal = (size, costs, task)
        return self._journal[1:]

    def output(self, task: str) -> str:
        for path in journal.logs(self._project, task):
            with contextlib.suppress(OSError), path.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
                return printable(file.read().decode(errors="replace")).rstrip()
        return ""

    def stop(self) -> str:
        asked = running.ask_to_stop(self._project)
        return f"Asked {asked} to stop. Its work is kept." if asked else "Nothing is running."

    def resume(self) -> str:
        project = open_project(self.folder, lambda _: None)
        note, items, milestone = notes.resume(project, "a person resumed in `looptk dashboard`")
        if not (note or items or milestone is not None):
            return "Nothing was stopped or parked."
        return "Resumed." if running.current(project) else "Resumed. To go on, run: looptk run"


def _is_lane(each: object) -> bool:
    shape = {"id": str, "stage": str, "text": str, "since": float}
    return isinstance(each, dict) and all(
        isinstance(each.get(key), kind) for key, kind in shape.items()
    )
