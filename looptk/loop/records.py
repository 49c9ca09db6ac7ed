"""What looptk must remember about a task between attempts, kept as a blob under refs/looptk/."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from looptk.loop.project import REFS, Project

TASKS = f"{REFS}tasks/"


@dataclass(frozen=True)
class Record:
    made_branch: bool = False
    """looptk made the task's branch, and so may delete it."""
    attempts: int = 0
    feedback: str = ""
    """Why the last attempt did not land."""
    conversation: str = ""
    """How to resume the coder: the adapter's name, a space, and its own token."""
    watch: str = ""
    """While an agent is at work: where trunk was when it began."""
    parked: str = ""
    """The fingerprint of the row and its tests when the task was parked."""


def load(project: Project, key: str) -> Record:
    objects = project.repository.objects
    oid = objects.ref(TASKS + key)
    stored = json.loads(objects.blob(oid)) if oid else {}
    return Record(**{field.name: stored[field.name] for field in dataclasses.fields(Record) if field.name in stored})


def blob(project: Project, record: Record) -> str:
    return project.repository.objects.write(json.dumps(dataclasses.asdict(record), indent=1).encode()).oid


def update(project: Project, key: str, **changes: Any) -> Record:
    before = load(project, key)
    after = dataclasses.replace(before, **changes)
    if after != before:
        project.repository.set_refs({TASKS + key: blob(project, after)})
    return after
