"""`approve`: a person lets through what a task has asked for."""

from typing import Any

from looptk.commands import steering
from looptk.errors import Refusal
from looptk.git import commits
from looptk.project import asks, records
from looptk.project.asks import Ask
from looptk.project.project import Project
from looptk.state import aside
from looptk.state.edits import Edit
from looptk.text import argument
from looptk.trunk import closing


def approve(project: Project, name: str) -> dict[str, Any]:
    """Approve the work as it was when it asked, and unpark its task. Other work asks again."""
    with steering.turning_to(project, "approve", name) as subject:
        subject.require_idle()
        record = records.load(project.repository, subject.key)
        if record.issue_edit:
            return _take_the_new_words(subject, record.issue_edit)
        if not record.asked:
            raise Refusal(f"{name} waits for no approval. See: looptk show {argument(name)}")
        person = commits.require_identity(project.home.path)
        granted = asks.approve(project.repository, subject.key, person)
        subject.commit(f"Approve {name}", body=[ask.text for ask in granted])
    return {
        "id": name,
        "approved": [described(ask) for ask in granted],
        "doubts": record.doubts,
        "unparked": subject.parked_behind.id if subject.parked_behind else None,
    }


def _take_the_new_words(subject: steering.Subject, cells: dict[str, str]) -> dict[str, Any]:
    """Let the edit of a row's issue into the row."""
    project = subject.project
    name = subject.id
    edits = [Edit(project.places.requirements, "cells", {"changes": {name: cells}})]
    if project.files.backlog().set_aside.get(name) == aside.ISSUE_EDITED:
        edits.append(closing.setting_aside(project.places, [name], ""))
    person = commits.require_identity(project.home.path)
    subject.commit(f"Approve the edit of {name}'s issue", edits, trailers=[("Approved-by", person)])
    records.update(project.repository, subject.key, issue_edit={})
    return {
        "id": name,
        "approved": [described(Ask("", "issue", "the new words of its issue"))],
        "doubts": [],
        "unparked": subject.parked_behind.id if subject.parked_behind else None,
    }


def described(ask: Ask) -> dict[str, str | None]:
    return {"rule": ask.rule, "path": ask.path or None, "text": ask.text}
