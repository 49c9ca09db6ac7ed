"""What the pipeline asks of a stage in which an agent writes something."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from looptk.git.changes import Change
from looptk.pipeline.stages import review
from looptk.pipeline.stages.submission import Submission
from looptk.referee.guard import Ruling
from looptk.referee.results import Doubt, Objection
from looptk.task.task import Task
from looptk.text import clip
from looptk.trunk.view import Trunk

_LONGEST_FEEDBACK = 6000


@dataclass(frozen=True)
class Verdict:
    """What became of a submission. At most one of the first three fields is set."""

    commit: str | None = None
    """The work was accepted, and this commit holds it."""
    objections: Sequence[Objection] = ()
    """The work was refused."""
    needs_review: bool = False
    """The row or the policy has changed since the work was checked and approved."""
    doubts: tuple[Doubt, ...] = ()
    """About work that has landed."""
    set_aside: tuple[str, ...] = ()
    """What that landing left out."""
    is_proposed: bool = False
    """The commit is on a branch of the remote, and not on trunk."""
    url: str | None = None
    """Of that branch's pull request."""


def feedback_of(objections: Sequence[Objection]) -> str:
    """Return the objections as the next prompt shows them."""
    return clip("\n\n".join(map(str, objections)), _LONGEST_FEEDBACK)


Land = Callable[[Submission], Verdict]
"""Lands work: through the merge queue in a run, and directly by hand."""


class Stage(Protocol):
    """The pipeline calls these methods in the order in which they stand here.

    `view` is trunk with the artefacts of the task's earlier stages.
    """

    name: str
    role: str

    def wanted(self, task: Task, view: Trunk) -> bool:
        """Return False if the row already has what this stage makes."""

    def prompt(self, task: Task, view: Trunk, role: str) -> str:
        """Return the agent's prompt. `role` is the stage's own, unless the architect takes over."""

    def guard(self, task: Task, view: Trunk, changes: list[Change]) -> Ruling:
        """Judge which of the agent's changes this stage allows."""

    def check(self, submission: Submission) -> list[Objection]:
        """Return what is wrong with the work, the guard's objections included, before a review."""

    def review(self, submission: Submission) -> list[Objection]:
        """Return what other agents find wrong with work that has passed the check."""
        if submission.is_empty or not submission.task.trunk().config.reviews:
            return []
        return review.review(submission, self.name)

    def accept(self, submission: Submission) -> Verdict:
        """Keep an artefact on the task's branch, or land the code."""
