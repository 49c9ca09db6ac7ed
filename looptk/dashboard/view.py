"""What the dashboard shows and does, apart from how it is drawn."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from looptk.agents.usage import amount
from looptk.commands.opening import open_project
from looptk.commands.status import overview
from looptk.errors import LooptkError
from looptk.loop import stop_note
from looptk.project import journal, run_lock
from looptk.project.project import Project
from looptk.task import parking
from looptk.text import printable

_TAIL_BYTES = 32 << 10
_MERGING = ("queue", "land")
_LANE_FIELDS = {"id": str, "stage": str, "text": str, "since": float}


@dataclass
class Snapshot:
    running: str | None = None
    lanes: list[dict[str, Any]] = field(default_factory=list)
    queue: list[str] = field(default_factory=list)
    cost: float | None = None
    partial: bool = False
    """Some calls reported no cost."""
    last_task: str | None = None
    complete: int | None = None
    total: int | None = None
    milestone: str | None = None
    ready: list[str] = field(default_factory=list)
    followups: list[dict[str, str]] = field(default_factory=list)
    stop: dict[str, str] | None = None
    problems: list[str] = field(default_factory=list)


@dataclass
class _History:
    journal_size: int = 0
    costs: list[float | None] = field(default_factory=list)
    """Of each call since the last stop; None for one that reported none."""
    last_task: str | None = None


class View:
    def __init__(self, project: Project) -> None:
        self.folder: Path = project.main_worktree
        self._project = project
        self._history = _History()

    def snapshot(self) -> Snapshot:
        """Read each part by itself, so that a broken file hides only what it holds."""
        snapshot = Snapshot()
        parts = (self._reopen, self._add_lanes, self._add_cost, self._add_followups, self._add_rows)
        for add_part in parts:
            try:
                add_part(snapshot)
            except (LooptkError, OSError) as error:
                if str(error) not in snapshot.problems:
                    snapshot.problems.insert(0, str(error))
        return snapshot

    def _reopen(self, snapshot: Snapshot) -> None:
        self._project = open_project(self.folder, snapshot.problems.append)

    def _add_lanes(self, snapshot: Snapshot) -> None:
        run = run_lock.current(self._project.runtime)
        if not run:
            return
        lanes = [each for each in run_lock.activity(self._project.runtime) if _is_lane(each)]
        snapshot.running = str(run)
        snapshot.lanes = sorted(lanes, key=lambda lane: lane["id"])
        snapshot.queue = [lane["id"] for lane in lanes if lane["stage"] in _MERGING]

    def _add_cost(self, snapshot: Snapshot) -> None:
        file = self._project.runtime / journal.FILE
        size = file.stat().st_size if file.exists() else 0
        if size != self._history.journal_size:
            self._history = _read_history(self._project.runtime, size)
        costs = self._history.costs
        reported = [cost for cost in costs if cost is not None]
        snapshot.last_task = self._history.last_task
        if reported:
            snapshot.cost = round(sum(reported), 6)
            snapshot.partial = len(reported) < len(costs)

    def _add_followups(self, snapshot: Snapshot) -> None:
        for item in sorted(self._project.files.open_followups(), key=lambda item: item.severity):
            snapshot.followups.append(
                {
                    "id": item.id,
                    "severity": item.severity,
                    "title": item.title,
                    "command": parking.command_for(self._project, item),
                }
            )

    def _add_rows(self, snapshot: Snapshot) -> None:
        facts = overview(self._project)
        waiting = {each["id"] for each in facts["waiting"]}
        snapshot.ready = [name for name in facts["ready"] if name not in waiting]
        snapshot.complete = facts["counts"].get("COMPLETE", 0)
        snapshot.total = sum(facts["counts"].values())
        snapshot.milestone = facts["milestone"]
        snapshot.stop = facts["stop"]

    def output(self, task: str) -> str:
        """Return the end of what a task's agents have printed."""
        try:
            with journal.output_of(self._project.runtime, task).open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(0, size - _TAIL_BYTES))
                return printable(file.read().decode(errors="replace")).rstrip()
        except OSError:
            return ""

    def stop(self) -> str:
        asked = run_lock.ask_to_stop(self._project.runtime)
        if asked:
            return f"Asked {asked} to stop. Its work is kept."
        return "Nothing is running."

    def resume(self) -> str:
        project = open_project(self.folder, lambda _: None)
        resumed = stop_note.resume(project, "a person resumed in `looptk dashboard`")
        if not resumed.changed_anything:
            return "Nothing was stopped or parked."
        if run_lock.current(project.runtime):
            return "Resumed."
        return "Resumed. To go on, run: looptk run"


def _read_history(runtime: Path, size: int) -> _History:
    history = _History(size)
    for entry in journal.entries(runtime):
        usage = entry.get("usage")
        if entry.get("kind") == "stop":
            history.costs = []
        # A boundary has no task, and its usage is a total of the calls before it.
        elif isinstance(entry.get("task"), str):
            history.last_task = entry["task"]
            if isinstance(usage, dict):
                history.costs.append(amount(usage.get("cost")))
                if usage.get("partial"):
                    history.costs.append(None)
    return history


def _is_lane(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return all(isinstance(entry.get(key), kind) for key, kind in _LANE_FIELDS.items())
