"""What a task waits for a person to approve, and what they have approved."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from looptk.git.repository import Repository
from looptk.project import records
from looptk.project.records import Record

DOUBTS = "doubts"
REVIEW = "review"
OLD_TEST = "old-test"
_QUESTIONS = (DOUBTS, OLD_TEST, "contract", "dependency", "large-file", "new-files")


class Ask(NamedTuple):
    """The fields' names are a stored format."""

    mark: str
    """A digest of the content in question, to which an approval is bound."""
    rule: str
    text: str
    path: str = ""
    by: str = ""
    """Who has approved it."""


def stored(asks: Iterable[Ask]) -> list[dict[str, str]]:
    return [ask._asdict() for ask in asks]


def pending(record: Record) -> list[Ask]:
    marks = approved_marks(record)
    return [Ask(**each) for each in record.asked if each["mark"] not in marks]


def is_a_question(record: Record) -> bool:
    """Return whether approval is the likely answer. Else the work was refused, mostly rightly."""
    return any(ask.rule in _QUESTIONS for ask in pending(record))


def approved_marks(record: Record) -> set[str]:
    return {each["mark"] for each in record.approvals}


def approved_among(record: Record, marks: Collection[str]) -> list[Ask]:
    return [Ask(**each) for each in record.approvals if each["mark"] in marks]


def approve(repository: Repository, key: str, by: str) -> list[Ask]:
    """Approve all that a task has asked for, and return it."""
    record = records.load(repository, key)
    granted = [ask._replace(by=by) for ask in pending(record)]
    records.update(
        repository, key, approvals=record.approvals + stored(granted), feedback="", redo=False
    )
    return granted
