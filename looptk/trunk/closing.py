"""The edits that close or reopen rows."""

import datetime
from collections.abc import Iterable, Mapping, Sequence, Set

from looptk.project import ready
from looptk.project.project import Project
from looptk.project.retirement import Retirement
from looptk.project.state_files import StateFiles
from looptk.state import awaiting, pointer
from looptk.state.edits import Edit
from looptk.state.places import Places
from looptk.state.requirements import Requirement, Status
from looptk.text import slug
from looptk.trunk import phase_documents
from looptk.trunk.move import PlannedCommit
from looptk.trunk.view import Trunk


def edits(
    project: Project,
    trunk: Trunk,
    rows: Sequence[Requirement],
    ahead: Set[str] = frozenset(),
    reviewed: bool = False,
) -> list[Edit]:
    """Return the edits that mark rows COMPLETE and keep NEXT.md true.

    `ahead` are rows that close in earlier commits of the same move. `reviewed` says that review
    alone closes these.
    """
    places = project.places
    names = {row.id for row in rows}
    cells = {"status": Status.COMPLETE.value, "completed_date": datetime.date.today().isoformat()}
    if reviewed and "validation_method" in trunk.rows.table.columns:
        cells["validation_method"] = "Reviewed"
    changes = {row.id: cells for row in rows if row.is_open}
    were_set_aside = names & trunk.rows.set_aside.keys()
    were_proposed = names & trunk.rows.in_pull_requests.keys()
    return [
        Edit(places.requirements, "cells", {"changes": changes}),
        *([setting_aside(places, were_set_aside, "")] if were_set_aside else []),
        *(marking(places, name, awaiting.NEITHER) for name in sorted(were_proposed)),
        Edit(places.requirements, "unclaim", {"tasks": sorted(names)}),
        _pointer_edit(project, trunk, names, ahead),
    ]


def _pointer_edit(project: Project, trunk: Trunk, names: set[str], ahead: Set[str]) -> Edit:
    """Return the edit that drops a pointer to these rows, and names the open milestone."""
    backlog = project.files.backlog()
    aim = ready.aim(project.files, project.warn)
    milestone = ready.open_milestone(aim, backlog)
    block: dict[str, object] = {"finished": pointers_to(project.files, trunk, names)}
    still_open = set(backlog.to_do) - names - ahead
    if not still_open:
        block["milestone"] = ""  # rows that come later start afresh, behind no boundary
    elif milestone and aim.task in names:
        block["milestone"] = milestone.name
    elif milestone:
        block["default_milestone"] = milestone.name
    return Edit(project.places.next, "pointer", block)


def commit(
    project: Project,
    trunk: Trunk,
    message: str,
    how: Mapping[Requirement, str],
    reviewed: bool = False,
) -> PlannedCommit:
    """Return a commit that closes rows and brings no code.

    `how` says, for each row's phase document, what showed the row to be done.
    """
    if not how:
        return PlannedCommit(message)
    closing = edits(project, trunk, list(how), reviewed=reviewed)
    for row, words in how.items():
        closing += phase_documents.on_landing(trunk, row, words, project.warn)
    retirements = [Retirement(row.id, slug(row.id), None) for row in how]
    return PlannedCommit(message, closing, retires=retirements)


def reopening(places: Places, rows: Sequence[Requirement]) -> Edit:
    """Return the edit that makes rows PARTIAL: their test now fails, or they are not live yet."""
    changes = {row.id: {"status": Status.PARTIAL.value, "completed_date": ""} for row in rows}
    return Edit(places.requirements, "cells", {"changes": changes})


def setting_aside(places: Places, names: Iterable[str], reason: str) -> Edit:
    """Return the edit that sets rows aside, or with no reason takes them up again."""
    return Edit(places.requirements, "set-aside", {"reasons": dict.fromkeys(names, reason)})


def marking(places: Places, name: str, state: str, where: str = "") -> Edit:
    """Return the edit that says in which state a row's pull request is, and where."""
    return Edit(places.requirements, "pull-request", {"task": name, "state": state, "where": where})


def unpointing(files: StateFiles, trunk: Trunk, name: str) -> list[Edit]:
    """Return the edit, if one is needed, that drops NEXT.md's pointer to a row."""
    pointers = pointers_to(files, trunk, {name})
    return [Edit(files.places.next, "pointer", {"finished": pointers})] if pointers else []


def pointers_to(files: StateFiles, trunk: Trunk, names: set[str]) -> list[str]:
    """Return how the live and the committed NEXT.md spell a pointer to one of these rows."""
    path = files.places.next
    backlog = files.backlog()
    versions = (files.pointer(), pointer.read(trunk.read_state_file(path), path))
    return [each.active for each in versions if pointer.resolve(each, backlog, path).id in names]
