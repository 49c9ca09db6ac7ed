"""One row of the rtmx CSV, and what its cells mean.

A large file repeats a few spellings in each column, so the functions that read them remember.
"""

import enum
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from looptk.text import digest

COLUMNS = (
    "req_id",
    "category",
    "subcategory",
    "requirement_text",
    "target_value",
    "test_module",
    "test_function",
    "validation_method",
    "status",
    "priority",
    "phase",
    "notes",
    "effort_weeks",
    "dependencies",
    "blocks",
    "assignee",
    "sprint",
    "started_date",
    "completed_date",
    "requirement_file",
    "external_id",
)


class Status(enum.StrEnum):
    """rtmx's own values: it erases any other."""

    COMPLETE = "COMPLETE"
    PARTIAL = "PARTIAL"
    MISSING = "MISSING"
    NOT_STARTED = "NOT_STARTED"


_STATUSES = {
    "complete": Status.COMPLETE,
    "completed": Status.COMPLETE,
    "done": Status.COMPLETE,
    "partial": Status.PARTIAL,
    "inprogress": Status.PARTIAL,
    "missing": Status.MISSING,
    "todo": Status.MISSING,
    "open": Status.MISSING,
    "backlog": Status.MISSING,
    "pending": Status.MISSING,
    "": Status.MISSING,
    "notstarted": Status.NOT_STARTED,
}
_SET_ASIDE = r"""(?x)
    abandon | archived | blocked | cancel | deferred | deprecated | descoped | dropped | duplicate
    | (?:on)? hold | icebox | invalid | later | n/a$ | notplanned | obsolete | outofscope | parked
    | paused | postponed | rejected | removed | setaside | shelved | skip | someday | supersede
    | suspended | withdrawn | won['’]?t
"""
BY_A_TESTER = "Tester"
"""As a row's `validation_method`: the tests stage is on for this row."""
_PRIORITIES = (
    ("p0", "critical", "blocker", "urgent", "highest"),
    ("p1", "high"),
    ("p2", "medium", "normal"),
    ("p3", "low"),
    ("p4", "lowest"),
)
_MEDIUM = 2

_WORD_SEPARATOR = r"[\s_-]"
_LEADING_NUMBER = r"""(?x)
    \s* (
        (?: \d* [.,] \d+ | \d+ )
        (?: [eE] [+-]? \d+ )?
    )
"""
_NUMBERED_MILESTONE = r"""(?ix)
    \s* (?: phase | milestone | m | p | v )? [\s_#-]*
    (?P<number> \d{1,9} (?: [.,] \d{1,9} )* )
    (?P<letter> [a-z]? ) \b
"""
_NUMBERED = 0
_NAMED = 1
_UNNAMED = 2


def known_status(cell: str) -> Status | None:
    """Return the status that a cell spells, or None if it spells none."""
    return _STATUSES.get(re.sub(_WORD_SEPARATOR, "", cell.lower()))


@lru_cache(maxsize=256)
def status_of(cell: str) -> Status:
    """Return a cell's status. An unknown one is MISSING, as in rtmx."""
    return known_status(cell) or Status.MISSING


def sets_aside(cell: str) -> bool:
    """Return whether a status says that nobody is to work on the row. A remark may follow it."""
    return bool(re.match(_SET_ASIDE, re.sub(_WORD_SEPARATOR, "", cell.lower())))


def known_priority(cell: str) -> int | None:
    """Return a rank, 0 being the most urgent, or None if the cell spells none."""
    word = cell.strip().lower()
    for rank, spellings in enumerate(_PRIORITIES):
        if word in spellings:
            return rank
    return None


@lru_cache(maxsize=256)
def priority_of(cell: str) -> int:
    """Return a cell's rank. An empty or unknown one is MEDIUM, as in rtmx."""
    rank = known_priority(cell)
    return _MEDIUM if rank is None else rank


def priority_cell(word: str) -> str:
    """Return a priority as rtmx spells it."""
    return ("P0", "HIGH", "MEDIUM", "LOW", "LOW")[priority_of(word)]


@lru_cache(maxsize=256)
def effort_of(cell: str) -> float:
    """Return the number that a cell starts with, or 0."""
    found = re.match(_LEADING_NUMBER, cell)
    if not found:
        return 0.0
    return float(found[1].replace(",", "."))


class Milestone(NamedTuple):
    """Sorts by number, then come milestones that have only a name, then the rows that have none."""

    kind: int
    number: tuple[int, ...]
    name: str

    def __str__(self) -> str:
        return self.name

    @property
    def cell(self) -> str:
        """As the `phase` column has it. rtmx keeps only a whole number there."""
        return self.name.removeprefix("M") if self.number else self.name


@lru_cache(maxsize=1024)
def milestone_of(cell: str) -> Milestone:
    """Return a cell's milestone: `1`, `1.0`, `Phase 1` and `M1 — Foundations` are all M1."""
    found = re.match(_NUMBERED_MILESTONE, cell)
    if not found:
        name = " ".join(cell.split())
        return Milestone(_NAMED if name else _UNNAMED, (), name)
    number = [int(part) for part in found["number"].replace(",", ".").split(".")]
    while len(number) > 1 and number[-1] == 0:
        number.pop()
    dotted = ".".join(map(str, number))
    return Milestone(_NUMBERED, tuple(number), f"M{dotted}{found['letter'].lower()}")


def ids_in(cell: str) -> tuple[str, ...]:
    """Return each of the names that bars or commas separate, once."""
    parts = cell.replace(",", "|").split("|")
    names = [part.strip() for part in parts if part.strip()]
    return tuple(dict.fromkeys(names))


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
    wants_a_tester: bool = False

    @property
    def is_open(self) -> bool:
        return self.status is not Status.COMPLETE

    @property
    def criteria(self) -> str:
        """A digest that changes when a person changes what the row asks for."""
        return digest(
            self.text,
            self.target,
            self.notes,
            self.test_module,
            self.test_function,
            self.file,
            self.paths,
        )
