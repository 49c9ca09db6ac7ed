"""What looptk must remember about a task between attempts, kept as a blob under refs/looptk/."""

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any

from looptk.project.project import REFS, Project

TASKS = f"{REFS}tasks/"


@dataclass(frozen=True)
class Record:
    made_branch: bool = False
    """looptk made the task's branch, and so may delete it."""
    attempts: int = 0
    """At the current stage."""
    assists: int = 0
    """At every stage."""
    refused: bool = False
    """The last attempt ran to its end and was refused."""
    feedback: str = ""
    """Why the last attempt did not land."""
    tried: list[str] = field(default_factory=list)
    decision: str = ""
    advice: str = ""
    """The architect's, for the next attempt."""
    rounds: dict[str, int] = field(default_factory=dict)
    """Reviews, by stage."""
    approved: str = ""
    """The seal of the diff that the reviewer approved."""
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """The reviewer's lesser findings, by stage."""
    discoveries: list[dict[str, str]] = field(default_factory=list)
    finished: list[str] = field(default_factory=list)
    """The stages ahead of the code that are through."""
    artefacts: str = ""
    artefacts_base: str = ""
    """A commit with what those stages wrote, and the commit of trunk under it."""
    cells: dict[str, str] = field(default_factory=dict)
    """The cells that link the row to those artefacts."""
    found: dict[str, str] = field(default_factory=dict)
    """The cells for tests that have passed their gate and await review."""
    landed: bool = False
    """Its code is on trunk, and awaits deployment."""
    deploying: bool = False
    criteria: str = ""
    """The row's, when they were written."""
    conversation: str = ""
    """How to resume the coder: the adapter's name, a space, and its own token."""
    watch: str = ""
    """While an agent is at work: where trunk was when it began."""
    parked: str = ""
    """The fingerprint of the row and its tests when the task was parked."""


def load(project: Project, key: str) -> Record:
    stored = json.loads(project.repository.objects.stored(TASKS + key) or b"{}")
    return Record(
        **{
            each.name: stored[each.name]
            for each in dataclasses.fields(Record)
            if each.name in stored
        }
    )


def blob(project: Project, record: Record) -> str:
    return project.repository.objects.write(
        json.dumps(dataclasses.asdict(record), indent=1).encode()
    ).oid


def update(project: Project, key: str, **changes: Any) -> Record:
    before = load(project, key)
    after = dataclasses.replace(before, **changes)
    if after != before:
        project.repository.set_refs({TASKS + key: blob(project, after)})
    return after
