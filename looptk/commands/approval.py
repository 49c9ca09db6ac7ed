"""`approve`: a person lets through what a task is parked for."""

from typing import Any

from looptk.commands.followups import require_person
from looptk.errors import Refusal
from looptk.git import commits
from looptk.project import asks, followups, records
from looptk.project.project import Project
from looptk.task import parking
from looptk.text import argument
from looptk.trunk.view import Trunk


def approve(project: Project, name: str) -> dict[str, Any]:
    """Approve the work as it was held, and unpark its task. Other work asks again."""
    require_person("approve")
    with project.lock.writing():
        item = followups.parked(project.files.followups()).get(name)
        if not item:
            project.files.backlog().require(name)
        key = parking.key_of(name, Trunk(project), project.files.followups())
        record = records.load(project.repository, key)
        if not record.asked:
            raise Refusal(f"{name} waits for no approval. See: looptk show {argument(name)}")
        asks.approve(project.repository, key, commits.require_identity(project.home.path))
        if item:
            parking.unpark(project, [item], "a person ran `looptk approve`")
    return {"id": name, "doubts": record.doubts, "unparked": item.id if item else None}
