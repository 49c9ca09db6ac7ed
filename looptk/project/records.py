"""What looptk must remember about a task between attempts, kept as a blob under refs/looptk/."""

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any

from looptk.git.repository import Repository
from looptk.project.names import RECORDS


@dataclass(frozen=True)
class Record:
    """The fields' names are a stored format."""

    made_branch: bool = False
    """looptk made the task's branch, and so may delete it."""
    attempts: int = 0
    """At the current stage."""
    assists: int = 0
    """At every stage."""
    earlier_attempts: int = 0
    """Those from before the task was last unparked."""
    given_back: int = 0
    """Attempts that did not count, since a person rewrote trunk under them."""
    idle_attempts: int = 0
    """The latest in a row that changed nothing."""
    question: str = ""
    """What its agents have asked in plain words, until a person has been shown it."""
    coder: str = ""
    """Which agents of a list have changed the code."""
    refused: bool = False
    """The last attempt ran to its end and was refused."""
    feedback: str = ""
    """Why the last attempt did not land."""
    tried: list[str] = field(default_factory=list)
    """A line for each of the latest refusals."""
    decision: str = ""
    """How the next attempt is to be made, once that has been decided."""
    advice: str = ""
    """The architect's or a person's, for the next attempt."""
    note: str = ""
    """What a person said with `looptk retry`, for every agent from then on."""
    requests: str = ""
    """What the task's pull request is asked to change, until that is answered."""
    issue_edit: dict[str, str] = field(default_factory=dict)
    """The cells that the row gets if a person approves the edit of its issue."""
    redo: bool = False
    """A person wants another attempt, even if the work so far would pass."""
    rounds: dict[str, int] = field(default_factory=dict)
    """Reviews, by stage."""
    approved: str = ""
    """The seal of the diff that the reviewer approved."""
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """The reviewer's lesser findings, by stage."""
    findings: dict[str, list[str]] = field(default_factory=dict)
    """The serious ones of earlier rounds, by stage."""
    bounced: list[str] = field(default_factory=list)
    """The marks of the changes that the reviewer has sent back."""
    bounced_files: list[dict[str, str]] = field(default_factory=list)
    """For each of those changes to the code: the mark of each file, as it left them."""
    summary: str = ""
    """The coder's own, of its latest attempt."""
    asked: list[dict[str, str]] = field(default_factory=list)
    """What the work, as it was last judged, needs a person's approval for: see `asks.Ask`."""
    asked_about: list[str] = field(default_factory=list)
    """The commits before and after that work."""
    doubts: list[dict[str, Any]] = field(default_factory=list)
    """Those for which it waits."""
    approvals: list[dict[str, str]] = field(default_factory=list)
    """What a person has approved."""
    flaky: bool = False
    """The linked test was seen to fail and to pass on the same code."""
    challenged: str = ""
    """The row's criteria, when the tester wrote the challenge."""
    challenge: dict[str, str] = field(default_factory=dict)
    """The blob of each of its files, by path."""
    upheld: list[str] = field(default_factory=list)
    """Those of its tests that failed, and that the reviewer upheld."""
    supplied: list[str] = field(default_factory=list)
    """Paths whose content looptk decides. What the work has there is ignored."""
    has_code: bool = False
    """The branch holds code, so any stage ahead of it is worked on a branch apart."""
    rejected_tests: int = 0
    """How often the tester's tests were found unable to fail."""
    discoveries: list[dict[str, str]] = field(default_factory=list)
    """Followups from the agents' replies, which are filed when the task lands or is parked."""
    finished: list[str] = field(default_factory=list)
    """The stages ahead of the code that are through."""
    artefacts: str = ""
    """A commit with what those stages wrote."""
    artefacts_base: str = ""
    """The commit of trunk under that one."""
    cells: dict[str, str] = field(default_factory=dict)
    """The cells that link the row to those artefacts."""
    found: dict[str, str] = field(default_factory=dict)
    """The cells for tests that have passed their gate and await review."""
    landed: bool = False
    """Its code is on trunk, and awaits deployment."""
    criteria: str = ""
    """The row's, when the artefacts were written."""
    conversation: str = ""
    """How to resume the agent: its role and adapter, a space, and the adapter's own token."""
    watch: str = ""
    """While an agent is at work: where trunk was when it began."""
    parked: str = ""
    """The fingerprint of the row and its tests when the task was parked."""

    @property
    def attempts_in_all(self) -> int:
        return self.earlier_attempts + (self.assists + 1 if self.attempts else 0)


def load(repository: Repository, key: str) -> Record:
    return Record(**known_fields(Record, repository.objects.stored(RECORDS + key) or "{}"))


def known_fields(kind: type, stored: str | bytes) -> dict[str, Any]:
    """Read a dataclass's fields from JSON, less any that a later release has added."""
    known = {each.name for each in dataclasses.fields(kind)}
    return {name: value for name, value in json.loads(stored).items() if name in known}


def as_ref(repository: Repository, key: str, record: Record) -> dict[str, str]:
    """Write the blob, and return the ref to set, for a caller that sets others with it."""
    content = json.dumps(dataclasses.asdict(record), indent=1)
    return {RECORDS + key: repository.objects.write(content.encode()).oid}


def update(repository: Repository, key: str, **changes: Any) -> Record:
    """Change some fields, and return the new record."""
    before = load(repository, key)
    after = dataclasses.replace(before, **changes)
    if after != before:
        repository.set_refs(as_ref(repository, key, after))
    return after
