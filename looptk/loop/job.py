"""One task in hand."""

from typing import Any

from looptk.loop import records
from looptk.loop.records import Record
from looptk.loop.session import Event, Session
from looptk.loop.trunk import Trunk
from looptk.loop.workplaces import Workplace
from looptk.process.supervisor import Supervisor
from looptk.state.requirements import Requirement
from looptk.text import slug


class Withdrawn(Exception):
    """A person deleted or closed the row while it was being worked on."""


class Job:
    def __init__(self, session: Session, name: str) -> None:
        self.session = session
        self.project = session.project
        self.id = name
        self.key = slug(name)
        self.place = Workplace(session.project, self.key)
        self.assists = 0
        """Outlives the record, which goes when the task lands."""

    def row(self, trunk: Trunk) -> Requirement:
        """The row as trunk has it now, so that changed criteria are verified afresh."""
        if self.id not in trunk.rows or self.id not in self.project.backlog():
            raise Withdrawn(f"{self.id} was deleted from {self.project.places.requirements}")
        return trunk.rows[self.id]

    @property
    def milestone(self) -> str | None:
        rows = self.session.trunk().rows
        return rows[self.id].milestone.name or None if self.id in rows else None

    @property
    def record(self) -> Record:
        return records.load(self.project, self.key)

    def remember(self, **changes: Any) -> Record:
        record = records.update(self.project, self.key, **changes)
        self.assists = max(record.attempts - 1, 0)
        return record

    @property
    def supervisor(self) -> Supervisor:
        return self.session.supervisor(self.key)

    def say(self, text: str, stage: str | None = None) -> None:
        self.session.observe(Event(self.id, text, stage))
