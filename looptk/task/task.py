"""One task in hand."""

from typing import Any

from looptk.errors import Refusal
from looptk.git.changes import Entry
from looptk.process.supervisor import Supervisor
from looptk.project import claims as claiming
from looptk.project import records
from looptk.project.project import CHORE
from looptk.project.records import Record
from looptk.project.run_lock import Event
from looptk.project.worktrees import AGENT, TaskWorktree
from looptk.state.edits import Edit
from looptk.state.requirements import Requirement
from looptk.task.session import Session
from looptk.text import slug
from looptk.trunk import move as advance
from looptk.trunk.move import Step
from looptk.trunk.view import Trunk

BASELINE = "baseline"


class Withdrawn(Refusal):
    """A person deleted, closed or took over the row while it was being worked on."""


class Task:
    is_row = True

    def __init__(self, session: Session, name: str, key: str | None = None) -> None:
        self.session = session
        self.project = session.project
        self.id = name
        self.key = key or slug(name)
        self.spec = f"docs/specs/{self.key}.md"
        self.place = TaskWorktree(session.project, self.key, self.require_held)
        self.owner: str | None = None
        """The lane that has claimed it."""
        self.assists = self.record.assists
        """Outlives the record, which goes when the task lands."""
        self.wirings: dict[str, dict[str, Entry | None]] = {}
        self._view: tuple[tuple[str, str], Trunk] | None = None

    def view(self, trunk: Trunk) -> Trunk:
        """Trunk as it would be with this task's accepted plan, spec and tests: the bar that its coder must clear."""
        artefacts = self.record.artefacts
        if not artefacts:
            return trunk
        if not self._view or self._view[0] != (trunk.commit, artefacts):
            tree = advance.tree_after(
                self.project, self.start(trunk.commit), Step("", self.linking())
            )
            commit = self.session.objects.draft(
                tree, [trunk.commit], f"The bar for {self.key}\n", AGENT
            )
            self._view = (trunk.commit, artefacts), Trunk(self.project, commit)
        return self._view[1]

    def start(self, base: str) -> str:
        """The tree of a commit of trunk with the accepted artefacts added."""
        return self.with_artefacts(base)[0]

    def with_artefacts(self, base: str) -> tuple[str, list[str]]:
        objects, record = self.session.objects, self.record
        return (
            objects.merge(record.artefacts_base, base, record.artefacts)
            if record.artefacts
            else (objects.tree(base), [])
        )

    def linking(self) -> list[Edit]:
        """The edit that links the row to its artefacts."""
        cells = self.record.cells
        return (
            [Edit(self.project.places.requirements, "cells", {"changes": {self.id: cells}})]
            if cells
            else []
        )

    def row(self, trunk: Trunk) -> Requirement:
        """The row as trunk has it now, so that changed criteria are verified afresh."""
        if self.id not in trunk.rows or self.id not in self.project.backlog():
            raise Withdrawn(f"{self.id} was deleted from {self.project.places.requirements}")
        return trunk.rows[self.id]

    def require_held(self) -> None:
        """Once a person has taken the task over, its worktree and what lands from it are theirs."""
        if (
            self.owner
            and (holder := claiming.held(self.project).get(self.id))
            and holder.owner != self.owner
        ):
            raise Withdrawn(f"{self.id} was taken over by {holder.owner}")

    @property
    def milestone(self) -> str | None:
        rows = self.session.trunk().rows
        return rows[self.id].milestone.name or None if self.is_row and self.id in rows else None

    @property
    def record(self) -> Record:
        return records.load(self.project, self.key)

    def remember(self, **changes: Any) -> Record:
        record = records.update(self.project, self.key, **changes)
        self.assists = record.assists
        return record

    @property
    def supervisor(self) -> Supervisor:
        return self.session.supervisor(self.key)

    def say(self, text: str, stage: str | None = None) -> None:
        self.session.observe(Event(self.id, text, stage))


class SideTask(Task):
    """Work that is no row: repairing trunk, or solving a followup. It passes the same gates."""

    is_row = False

    def __init__(self, session: Session, what: Requirement) -> None:
        super().__init__(session, what.id, CHORE + what.id)
        self._what = what

    def row(self, trunk: Trunk) -> Requirement:
        return self._what

    @property
    def is_repair(self) -> bool:
        return self.id == BASELINE
