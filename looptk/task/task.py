"""One task in hand: its row, its record, its worktree, and the bar that it must clear."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from looptk.errors import Refusal
from looptk.git.changes import Entry
from looptk.git.checkouts import Checkout
from looptk.project import claims, records
from looptk.project.names import AGENT, BASELINE, SIDE_TASK
from looptk.project.records import Record
from looptk.project.run_lock import Event
from looptk.project.worktrees.task_worktree import TaskWorktree
from looptk.referee.links import Link
from looptk.referee.pool import REVIEWS
from looptk.referee.results import Doubt
from looptk.state.edits import Edit
from looptk.state.requirements import Requirement
from looptk.task.session import Session, supervisor_for
from looptk.text import slug
from looptk.trunk import move
from looptk.trunk.move import PlannedCommit
from looptk.trunk.view import Trunk


class Withdrawn(Refusal):
    """The task is let go and its work is kept, as when a person closes or takes over the row."""


class Inspected(NamedTuple):
    tree: str
    """The lines of the doubts are those of this tree."""
    doubts: tuple[Doubt, ...]


class Task:
    """A row of the CSV that is being worked on.

    Two versions of trunk matter to it. `trunk()` is trunk itself. `view()` is trunk with the task's
    artefacts added: the plan, spec and tests that earlier stages wrote, which land with the code.
    """

    is_row = True

    def __init__(
        self, session: Session, name: str, key: str | None = None, by_hand: bool = False
    ) -> None:
        self.id = name
        self.key = key or slug(name)
        """The id, spelled for a path or a ref."""
        self.is_by_hand = by_hand
        self.session = session
        self.project = session.project
        self.objects = session.project.repository.objects
        self.worktree = TaskWorktree(session.project, self.key, by_hand, self.require_held)
        self.refs = self.worktree.refs
        self.supervisor = supervisor_for(session.project, self.key, session.cancel)
        self.owner: str | None = None
        """Who is working on it: a lane, or a person."""
        self.lane = 1
        """No two tasks under way in one run have the same."""
        self.assists = self.record.assists
        """A copy that outlives the record, which goes when the task lands."""
        self.wirings: dict[str, dict[str, Entry | None]] = {}
        """What the wire step has made so far, by what it was given."""
        self.inspections: dict[str, Inspected] = {}
        """The work that has passed the checks in this process, by its seal."""
        self.suspects: list[str] = []
        """The files in which its last attempt broke a test."""
        self._views: dict[tuple[str, str], Trunk] = {}

    @property
    def is_repair(self) -> bool:
        return not self.is_row and self.id == BASELINE

    @property
    def most_attempts(self) -> int:
        """At one stage."""
        if self.is_repair:
            return 1
        return 1 + self.trunk().config.limits.assists

    @property
    def spec_path(self) -> str:
        return f"docs/specs/{self.key}.md"

    @property
    def milestone(self) -> str | None:
        rows = self.trunk().rows
        if not self.is_row or self.id not in rows:
            return None
        return rows[self.id].milestone.name or None

    @property
    def record(self) -> Record:
        return records.load(self.project.repository, self.key)

    def remember(self, **changes: Any) -> None:
        """Change fields of the record."""
        self.assists = records.update(self.project.repository, self.key, **changes).assists

    def say(self, text: str, stage: str | None = None) -> None:
        """Tell whoever is watching. With `stage`, the task has entered that stage."""
        self.session.observe(Event(self.id, text, stage))

    def trunk(self) -> Trunk:
        return self.session.trunk.current()

    def view(self, trunk: Trunk | None = None) -> Trunk:
        """Return trunk, by default as it is now, with the task's accepted artefacts added."""
        trunk = trunk or self.trunk()
        artefacts = self.record.artefacts
        if not artefacts:
            return trunk
        key = (trunk.commit, artefacts)
        if key not in self._views:
            with_files, _ = self.with_artefacts(trunk.commit)
            tree = move.tree_after(self.project, with_files, PlannedCommit("", self.linking()))
            commit = self.objects.draft(tree, [trunk.commit], f"The bar for {self.key}\n", AGENT)
            self._views = {key: Trunk(self.project, commit)}
        return self._views[key]

    def with_artefacts(self, base: str) -> tuple[str, list[str]]:
        """Merge the artefacts into a commit of trunk. Returns the tree, and paths in conflict."""
        record = self.record
        if not record.artefacts:
            return self.objects.tree(base), []
        return self.objects.merge(record.artefacts_base, base, record.artefacts)

    def linking(self) -> list[Edit]:
        """Return the edit that links the row to its artefacts, if it has any."""
        cells = self.record.cells
        if not cells:
            return []
        return [Edit(self.project.places.requirements, "cells", {"changes": {self.id: cells}})]

    def row(self, trunk: Trunk) -> Requirement:
        """Return the row as this version of trunk has it, so changed criteria count at once."""
        if self.id not in trunk.rows or self.id not in self.project.files.backlog():
            raise Withdrawn(f"{self.id} was deleted from {self.project.places.requirements}")
        if self.owner and self.is_set_aside(trunk):
            raise Withdrawn(f"{self.id} was set aside")
        return trunk.rows[self.id]

    def is_set_aside(self, trunk: Trunk) -> bool:
        """A person's edit counts before it is committed."""
        return self.id in trunk.rows.set_aside or self.id in self.project.files.backlog().set_aside

    def link(self, trunk: Trunk) -> Link | None:
        """Return the tests that this version of trunk links the row to."""
        return trunk.link(self.row(trunk))

    def require_held(self) -> None:
        """Raise Withdrawn if somebody has taken the task over. Its worktree is then theirs."""
        if not self.owner:
            return
        holder = claims.held(self.project).get(self.id)
        if holder and holder.owner != self.owner:
            raise Withdrawn(f"{self.id} was taken over by {holder.owner}")

    @contextlib.contextmanager
    def scratch_checkout(self, commit: str, purpose: str = REVIEWS) -> Iterator[Checkout]:
        """Lend a checkout of `commit` that is neither the task's worktree nor the gate's.

        The gate's is never lent to an agent, because its tools must stay clean.
        """
        config = self.trunk().config
        pool = self.session.pool.beside(purpose)
        with pool.checkout(commit, config, self.supervisor) as checkout:
            checkout.withhold(config.holdout)
            yield checkout


class SideTask(Task):
    """Work that is no row: repairing trunk, or solving a followup. It passes the same gates."""

    is_row = False

    def __init__(self, session: Session, what: Requirement) -> None:
        super().__init__(session, what.id, SIDE_TASK + what.id)
        self._what = what

    def row(self, trunk: Trunk) -> Requirement:
        return self._what
