"""One row of the rtmx CSV, and what its cells mean."""

import enum
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from looptk.text import digest

COLUMNS = (
    *(
        "req_id",
        "category",
        "subcategory",
        "requirement_text",
        "target_value",
        "test_module",
        "test_function",
    ),
    *(
        "validation_method",
        "status",
        "priority",
        "phase",
        "notes",
        "effort_weeks",
        "dependencies",
        "blocks",
    ),
    *("assignee", "sprint", "started_date", "completed_date", "requirement_file", "external_id"),
)


class Status(enum.StrEnum):
    """rtmx's own values: it erases any other."""

    COMPLETE = "COMPLETE"
    PARTIAL = "PARTIAL"
    MISSING = "MISSING"
    NOT_STARTED = "NOT_STARTED"


_STATUSES = {
    **dict.fromkeys(("complete", "completed", "done"), Status.COMPLETE),
    **dict.fromkeys(("partial", "inprogress"), Status.PARTIAL),
    **dict.fromkeys(("missing", "todo", "open", ""), Status.MISSING),
    "notstarted": Status.NOT_STARTED,
}
_PRIORITIES = (
    ("p0", "critical", "blocker", "urgent", "highest"),
    ("p1", "high"),
    ("p2", "medium", "normal"),
    ("p3", "low"),
    ("p4", "lowest"),
)


def known_status(cell: str) -> Status | None:
    return _STATUSES.get(re.sub(r"[\s_-]", "", cell.lower()))


@lru_cache(maxsize=256)
def status_of(cell: str) -> Status:
    return known_status(cell) or Status.MISSING


@lru_cache(maxsize=256)
def priority_of(cell: str) -> int:
    """0 is the most urgent. An empty or unknown priority is MEDIUM, as in rtmx."""
    return next(
        (rank for rank, words in enumerate(_PRIORITIES) if cell.strip().lower() in words), 2
    )


@lru_cache(maxsize=256)
def effort_of(cell: str) -> float:
    found = re.match(r"\s*((?:\d*[.,]\d+|\d+)(?:[eE][+-]?\d+)?)", cell)
    return float(found[1].replace(",", ".")) if found else 0.0


class Milestone(NamedTuple):
    """Sorts by number, then come milestones that have only a name, then the rows that have none."""

    kind: int
    number: tuple[int, ...]
    name: str

    def __str__(self) -> str:
        return self.name


@lru_cache(maxsize=1024)
def milestone_of(cell: str) -> Milestone:
    """`1`, `1.0`, `Phase 1` and `M1 — Foundations` are all M1."""
    if found := re.match(
        r"(?i)\s*(?:phase|milestone|m|p|v)?[\s_#-]*(\d{1,9}(?:[.,]\d{1,9})*)([a-z]?)\b", cell
    ):
        number = [int(part) for part in re.split("[.,]", found[1])]
        while len(number) > 1 and not number[-1]:
            number.pop()
        return Milestone(0, tuple(number), f"M{'.'.join(map(str, number))}{found[2].lower()}")
    name = " ".join(cell.split())
    return Milestone(1 if name else 2, (), name)


def ids_in(cell: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, cell.replace(",", "|").split("|")))))


@dataclass(frozen=True)
class Requirement:
    id: str
    text: str
    status: Status = Status.MISSING
    milestone: Milestone = milestone_of("")
    category: str = ""
    target: str = ""
    notes: str = ""
    test_module: str = ""
    test_function: str = ""
    file: str = ""
    """The row's brief or phase document."""
    paths: tuple[str, ...] = ()
    """The paths that the task is confined to, in gitignore syntax."""

    @property
    def is_open(self) -> bool:
        return self.status is not Status.COMPLETE

    @property
    def criteria(self) -> str:
        """Changes when a person changes what the row asks for."""
        return digest(
            self.text,
            self.target,
            self.notes,
            self.test_module,
            self.test_function,
            self.file,
            self.paths,
        )
