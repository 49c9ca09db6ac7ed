"""What a run did, and why it stopped."""

import enum
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from looptk.project import costs as ledger
from looptk.project.costs import Spend
from looptk.project.stops import Reason, Stop


class Outcome(enum.StrEnum):
    LANDED = "landed"
    STALE = "stale"
    STOPPED = "stopped"


@dataclass(frozen=True)
class TaskReport:
    id: str
    outcome: Outcome
    assists: int = 0
    commit: str | None = None
    note: str = ""
    usage: dict[str, Any] | None = None
    left: bool = False
    """It stopped where `--until` asked."""


@dataclass(frozen=True)
class Report:
    stop: Reason
    why: str
    needs: str | None
    milestone: str | None
    tasks: list[TaskReport] = field(default_factory=list)
    usage: dict[str, Any] | None = None
    spending: list[dict[str, Any]] = field(default_factory=list)
    """By task, role and model."""
    notes: list[str] = field(default_factory=list)
    retry: bool = False
    """The cause of the stop may pass by itself."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def of(
    stop: Stop,
    milestone: str | None,
    tasks: list[TaskReport],
    spends: list[Spend],
    notes: list[str],
) -> Report:
    tasks = [
        replace(task, usage=ledger.totalled(each for each in spends if each.task == task.id))
        for task in tasks
    ]
    totals = ledger.totalled(spends), ledger.itemised(spends)
    return Report(
        stop.reason, stop.why, stop.needs or None, milestone, tasks, *totals, notes, stop.retry
    )
