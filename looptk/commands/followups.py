"""What `looptk followup` does. Each action returns its JSON object."""

import os
import re
from dataclasses import replace
from typing import Any

from looptk.errors import LooptkError, Refusal
from looptk.project import followups as deferring
from looptk.project.project import Project
from looptk.state.edits import Edit
from looptk.state.followups import PARKED, Followup
from looptk.state.requirements import Status, milestone_of
from looptk.text import one_line
from looptk.trunk import conditions, messages
from looptk.trunk import move as advance
from looptk.trunk.view import Trunk

_PRIORITIES = {"P0": "P0", "P1": "HIGH", "P3": "LOW"}


def require_person(verb: str) -> None:
    if role := os.environ.get("LOOPTK_ROLE"):
        raise Refusal(
            f"Only a person may run `looptk {verb}`, not the {role}. To ask for it, run: looptk followup add"
        )


def _facts(item: Followup) -> dict[str, Any]:
    names = ("id", "title", "severity", "source", "why", "resolves_when", "notes")
    return {name: getattr(item, name) for name in names} | {"open": item.is_open}


def _open_item(project: Project, name: str) -> Followup:
    items = [
        item for item in deferring.listing(project) if name.upper() in (item.id, str(item.number))
    ]
    if not items:
        raise LooptkError(
            f"{project.places.followups} has no item {name}. See: looptk followup list"
        )
    if item := next((item for item in items if item.is_open), None):
        return item
    raise Refusal(f"{items[0].id} is resolved already.")


def add(project: Project, item: Followup) -> dict[str, Any]:
    if not item.title.strip():
        raise LooptkError("A followup needs a title. Say in a few words what is deferred.")
    if role := os.environ.get("LOOPTK_ROLE"):
        if item.severity < "P2":
            project.warn(f"Only a person sets {item.severity}, so this is P2.")
        source = one_line(item.source or os.environ.get("LOOPTK_TASK", ""), 200)
        # The role comes last, since a source that ends in "(parked)" would park a task.
        source = f"{source.removesuffix(PARKED)} (from the {one_line(role, 20)})".strip()
        item = replace(item, severity=max(item.severity, "P2"), source=source)
    with project.writing():
        edits, (item,) = deferring.adding(
            project, [replace(item, source=item.source or "a person")]
        )
        message = messages.compose(f"Defer: {item.title}", [("Followup", item.id)])
        commit = advance.record(project, message, edits) if edits else None
    return _facts(item) | {"added": bool(edits), "commit": commit}


def listing(project: Project, everything: bool = False) -> dict[str, Any]:
    project.settle()
    met = conditions.met(project, Trunk(project))
    items = [item for item in deferring.listing(project) if item.is_open or everything]
    return {"followups": [_facts(item) | {"met": item in met} for item in items]}


def resolve(
    project: Project, name: str, revision: str | None = None, note: str = ""
) -> dict[str, Any]:
    require_person("followup resolve")
    with project.writing():
        item, by = _open_item(project, name), project.tip()
        if revision:
            query = (
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                f"{revision}^{{commit}}",
            )
            if not (by := project.repository.git(*query, allow=(1, 128)).strip()):
                raise LooptkError(
                    f"There is no commit {revision}. Name the commit that resolves {item.id}."
                )
        edit = deferring.resolving(project, item, f"commit {by[:12]}{f': {note}' if note else ''}")
        message = messages.compose(
            f"Resolve {item.id}: {item.title}", [("Resolves", item.id)], filter(None, [note])
        )
        return {
            "id": item.id,
            "resolved_by": by,
            "commit": advance.record(project, message, [edit]),
        }


def promote(
    project: Project, name: str, task: str | None = None, milestone: str | None = None
) -> dict[str, Any]:
    require_person("followup promote")
    with project.writing():
        item, rows, place = (
            _open_item(project, name),
            project.backlog(),
            project.places.requirements,
        )
        task, trunk = task or f"REQ-{item.id}", Trunk(project)
        if not re.fullmatch(r"\w[\w./-]*", task):
            raise LooptkError(f"`{task}` cannot be an id. Use letters, digits, dots and dashes.")
        if task in rows or task in trunk.rows:
            raise LooptkError(f"{place} has a row {task} already. Choose another id with --id.")
        if not trunk.read(place):
            raise LooptkError(f"{place} is not committed on {project.trunk}. Commit it first.")
        current = project.pointer().milestone or next(iter(rows.open_milestones), "")
        chosen = milestone_of(str(current) if milestone is None else milestone)
        row = {
            "req_id": task,
            "requirement_text": item.title.replace("\\<", "<"),
            "status": Status.MISSING.value,
            "priority": _PRIORITIES.get(item.severity, "MEDIUM"),
            "phase": chosen.name[1:] if chosen.number else chosen.name,
            "notes": " ".join(filter(None, (f"From {item.id}.", item.why, item.notes))),
        }
        edits = [
            Edit(place, "add-rows", {"rows": [row]}),
            deferring.resolving(project, item, f"promoted to {task}"),
        ]
        message = messages.compose(
            f"Promote {item.id} to {task}", [("Resolves", item.id)], [item.title]
        )
        return {"id": item.id, "row": task, "commit": advance.record(project, message, edits)}
