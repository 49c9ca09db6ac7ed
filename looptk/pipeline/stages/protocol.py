"""What the pipeline asks of a stage in which an agent writes something."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from looptk.git.changes import Change
from looptk.pipeline.stages.check import Submission
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task.task import Task
from looptk.trunk.view import Trunk


@dataclass(frozen=True)
class Verdict:
    commit: str | None = None
    """Set when the work was accepted."""
    objections: tuple[Objection, ...] = ()


Land = Callable[[Submission], Verdict]
"""Lands work: through the merge queue in a run, and directly by hand."""


class Stage(Protocol):
    """Every method is given the task's view of trunk, which has the artefacts of earlier stages."""

    name: str
    role: str

    def wanted(self, job: Task, view: Trunk) -> bool:
        """False if the row already has what this stage makes."""

    def prompt(self, job: Task, view: Trunk, role: str) -> str: ...

    def guard(self, job: Task, view: Trunk, changes: list[Change]) -> Ruling: ...

    def gate(self, submission: Submission) -> list[Objection]:
        """The referee's checks, before any review."""

    def accept(self, submission: Submission) -> Verdict:
        """Keep an artefact on the task's branch, or land the code."""
