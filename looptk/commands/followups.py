"""What `looptk followup` does. Each action returns its `--json` object."""

import os
import re
from dataclasses import replace
from typing import Any

from looptk.errors import LooptkError, Refusal
from looptk.git.repository import Repository
from looptk.project import followups
from looptk.project.project import Project
from looptk.project.state_files import StateFiles
from looptk.state.edits import Edit
from looptk.state.followups import PARKED, Followup
from looptk.state.requirements import Milestone, Status, milestone_of, priority_cell
from looptk.task import parking
from looptk.text import one_line
from looptk.trunk import conditions, messages, move
from looptk.trunk.view import Trunk


def require_person(verb: str) -> None:
    """Refuse a command that an agent has run."""
    role = os.environ.get("LOOPTK_ROLE")
    if role:
        raise Refusal(
            f"Only a person may run `looptk {verb}`, not the {role}. "
            "To ask for it, run: looptk followup add"
        )


def add(project: Project, item: Followup) -> dict[str, Any]:
    """Commit a new followup, unless an open one has the same title."""
    if not item.title.strip():
        raise LooptkError("A followup needs a title. Say in a few words what is deferred.")
    role = os.environ.get("LOOPTK_ROLE")
    if role:
        item = _as_an_agents(project, item, role)
    item = replace(item, source=item.source or "a person")
    item = project.secrets.all().within(item)
    commit = None
    with project.lock.writing():
        edits, (item,) = followups.adding(project.files, project.trunk, [item])
        if edits:
            message = messages.compose(f"Defer: {item.title}", [("Followup", item.id)])
            commit = move.record(project, message, edits)
    return {**_facts(item), "added": bool(edits), "commit": commit}


def _as_an_agents(project: Project, item: Followup, role: str) -> Followup:
    """Return the item with its author named, and with no power to stop the loop or park a task."""
    if item.severity in ("P0", "P1"):
        project.warn(f"Only a person sets {item.severity}, so this is P2.")
        item = replace(item, severity="P2")
    source = one_line(item.source or os.environ.get("LOOPTK_TASK", ""), 200)
    # The role comes last, since a source that ends in "(parked)" would park a task.
    source = f"{source.removesuffix(PARKED)} (from the {one_line(role, 20)})"
    return replace(item, source=source.strip())


def _facts(item: Followup) -> dict[str, Any]:
    return {
        "id": item.id,
        "title": item.title,
        "severity": item.severity,
        "source": item.source,
        "why": item.why,
        "resolves_when": item.resolves_when,
        "notes": item.notes,
        "open": item.is_open,
    }


def listing(project: Project, everything: bool = False) -> dict[str, Any]:
    """Return the open items, or with `everything` the resolved ones too."""
    project.lock.settle()
    trunk = Trunk(project)
    items = project.files.followups()
    met = conditions.met(items, trunk.rows, trunk.has)
    shown = [item for item in items if item.is_open or everything]
    commands = {item: parking.command_for(project, item) for item in shown if item.is_open}
    return {
        "followups": [
            {**_facts(item), "met": item in met, "command": commands.get(item)} for item in shown
        ]
    }


def resolve(
    project: Project, name: str, revision: str | None = None, note: str = ""
) -> dict[str, Any]:
    """Move an item under Resolved, naming the commit that resolves it: by default, trunk's tip."""
    require_person("followup resolve")
    with project.lock.writing():
        item = _open_item(project.files, name)
        resolved_by = _commit_named(project.repository, revision or project.trunk.tip(), item)
        how = f"commit {resolved_by[:12]}"
        body = []
        if note:
            how += f": {note}"
            body.append(note)
        edit = followups.resolving(project.places.followups, item, how)
        title = f"Resolve {item.id}: {item.title}"
        commit = move.record(
            project, messages.compose(title, [("Resolves", item.id)], body), [edit]
        )
    return {"id": item.id, "resolved_by": resolved_by, "commit": commit}


def _open_item(files: StateFiles, name: str) -> Followup:
    items = [item for item in files.followups() if name.upper() in (item.id, str(item.number))]
    if not items:
        raise LooptkError(f"{files.places.followups} has no item {name}. See: looptk followup list")
    for item in items:
        if item.is_open:
            return item
    raise Refusal(f"{items[0].id} is resolved already.")


def _commit_named(repository: Repository, revision: str, item: Followup) -> str:
    query = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    commit = repository.git(*query, allow=(1, 128)).strip()
    if not commit:
        raise LooptkError(
            f"There is no commit {revision}. Name the commit that resolves {item.id}."
        )
    return commit


def promote(
    project: Project, name: str, task: str | None = None, milestone: str | None = None
) -> dict[str, Any]:
    """Turn an item into a row, by default in the open milestone."""
    require_person("followup promote")
    with project.lock.writing():
        item = _open_item(project.files, name)
        task = task or f"REQ-{item.id}"
        require_new_id(project, task)
        require_committed_csv(project)
        if milestone is None:
            backlog = project.files.backlog()
            named = project.files.pointer().milestone_in(backlog)
            milestone = str(named or next(iter(backlog.open_milestones), ""))
        row = _row_for(item, task, milestone_of(milestone))
        edits = [
            Edit(project.places.requirements, "add-rows", {"rows": [row]}),
            followups.resolving(project.places.followups, item, f"promoted to {task}"),
        ]
        title = f"Promote {item.id} to {task}"
        message = messages.compose(title, [("Resolves", item.id)], [item.title])
        return {"id": item.id, "row": task, "commit": move.record(project, message, edits)}


def require_new_id(project: Project, task: str) -> None:
    file = project.places.requirements
    trunk = Trunk(project)
    if not re.fullmatch(r"\w[\w./-]*", task):
        raise LooptkError(f"`{task}` cannot be an id. Use letters, digits, dots and dashes.")
    if task in project.files.backlog() or task in trunk.rows:
        raise LooptkError(f"{file} has a row {task} already. Choose another id with --id.")


def require_committed_csv(project: Project) -> None:
    file = project.places.requirements
    if not Trunk(project).read(file):
        advice = "Commit what `looptk init` wrote first."
        raise LooptkError(f"{file} is not committed on {project.trunk.name}. {advice}")


def _row_for(item: Followup, task: str, milestone: Milestone) -> dict[str, str]:
    notes = [f"From {item.id}.", item.why, item.notes]
    return {
        "req_id": task,
        "requirement_text": item.title.replace("\\<", "<"),
        "status": Status.MISSING.value,
        "priority": priority_cell(item.severity),
        "phase": milestone.cell,
        "notes": " ".join(filter(None, notes)),
    }
