"""What a run did, and why it stopped."""

import enum
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from looptk.project import costs
from looptk.project.costs import Spend
from looptk.project.stops import Reason, Stop
from looptk.referee.results import Doubt
from looptk.trunk.landings import Proof


class Outcome(enum.StrEnum):
    LANDED = "landed"
    STALE = "stale"
    """It was done already, and was closed with no new code."""
    STOPPED = "stopped"
    PROPOSED = "proposed"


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
    doubts: tuple[Doubt, ...] = ()
    set_aside: tuple[str, ...] = ()
    """What was written, and left out of the landing."""
    text: str = ""
    """The requirement."""
    proof: Proof | None = None
    summary: str = ""
    """The coder's own."""
    findings: tuple[str, ...] = ()
    """The reviewer's lesser ones."""
    attempts: int = 0
    diff: dict[str, int] | None = None
    """The number of `files`, and of lines `added` and `removed`."""
    lines: dict[str, str] = field(default_factory=dict)
    """The code that the doubts point at, by `path:line`."""
    coder: str | None = None
    """Which agent of a list did the work."""
    url: str | None = None
    """Of its pull request."""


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
    needs_you: list[dict[str, Any]] = field(default_factory=list)
    """The open followups, each with the command that answers it."""

    def as_json(self) -> dict[str, Any]:
        facts = asdict(self)
        for task in facts["tasks"]:
            if task["outcome"] is not Outcome.PROPOSED:
                del task["url"]
        return facts


def of(
    stop: Stop,
    milestone: str | None = None,
    tasks: Sequence[TaskReport] = (),
    spends: Sequence[Spend] = (),
    notes: Sequence[str] = (),
) -> Report:
    """Return a run's report, with the usage added up for each task and in all."""

    def with_usage(task: TaskReport) -> TaskReport:
        own = [spend for spend in spends if spend.task == task.id]
        return replace(task, usage=costs.totalled(own))

    return Report(
        stop=stop.reason,
        why=stop.why,
        needs=stop.needs or None,
        milestone=milestone,
        tasks=[with_usage(task) for task in tasks],
        usage=costs.totalled(spends),
        spending=costs.itemised(list(spends)),
        notes=list(notes),
        retry=stop.retry,
    )
