"""The edits that close or reopen rows."""

import datetime
from collections.abc import Mapping, Sequence, Set

from looptk.project import ready as picking
from looptk.project.project import Project
from looptk.project.worktrees import Retirement
from looptk.state import pointer
from looptk.state.edits import Edit
from looptk.state.requirements import Requirement, Status
from looptk.text import slug
from looptk.trunk import phase_documents
from looptk.trunk.move import Step
from looptk.trunk.view import Trunk


def edits(
    project: Project,
    trunk: Trunk,
    rows: Sequence[Requirement],
    ahead: Set[str] = frozenset(),
    reviewed: bool = False,
) -> list[Edit]:
    """Mark rows COMPLETE, and keep NEXT.md true: no pointer to them, and the milestone that is open by name.

    `ahead` are rows that close in earlier commits of the same move.
    """
    places, names, backlog = project.places, {row.id for row in rows}, project.backlog()
    done = {"status": Status.COMPLETE.value, "completed_date": datetime.date.today().isoformat()}
    if reviewed and "validation_method" in trunk.rows.table.columns:
        done["validation_method"] = "Reviewed"
    wish = picking.aim(project, backlog)
    block: dict[str, object] = {"finished": pointers_to(project, trunk, names)}
    if not backlog.open.keys() - names - ahead:
        block["milestone"] = ""  # rows that come later start afresh, behind no boundary
    elif milestone := picking.open_milestone(wish, backlog):
        block["milestone" if wish.task in names else "default_milestone"] = milestone.name
    return [
        Edit(
            places.requirements, "cells", {"changes": {row.id: done for row in rows if row.is_open}}
        ),
        Edit(places.requirements, "unclaim", {"tasks": sorted(names)}),
        Edit(places.next, "pointer", block),
    ]


def step(
    trunk: Trunk, message: str, how: Mapping[Requirement, str], reviewed: bool = False
) -> Step:
    """A commit that closes rows and brings no code. `how` says, for each row's document, what showed it done."""
    closing = edits(trunk.project, trunk, list(how), reviewed=reviewed) if how else []
    documents = [
        edit for row, words in how.items() for edit in phase_documents.on_landing(trunk, row, words)
    ]
    return Step(
        message,
        closing + documents,
        retires=[Retirement(row.id, slug(row.id), None) for row in how],
    )


def reopening(project: Project, rows: Sequence[Requirement]) -> Edit:
    """PARTIAL: a row whose test has begun to fail, or that has landed and is not live yet."""
    changes = {row.id: {"status": Status.PARTIAL.value, "completed_date": ""} for row in rows}
    return Edit(project.places.requirements, "cells", {"changes": changes})


def pointers_to(project: Project, trunk: Trunk, names: set[str]) -> list[str]:
    """How the live and the committed NEXT.md spell their pointers, where those name one of these rows."""
    path = project.places.next
    versions = (project.pointer(), pointer.read(trunk.state(path), path))
    return [
        each.active
        for each in versions
        if pointer.resolve(each, project.backlog(), path).id in names
    ]
