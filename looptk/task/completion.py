"""The edits to the state files and documents that go with a row's code when that lands."""

from collections.abc import Set

from looptk.state.edits import Edit
from looptk.task.task import Task
from looptk.trunk import closing, phase_documents
from looptk.trunk.view import Trunk


def edits(task: Task, trunk: Trunk, ahead: Set[str]) -> list[Edit]:
    """`ahead` are the rows that close in earlier commits of the same move."""
    project = task.project
    view = task.view(trunk)
    row = task.row(view)
    link = view.link(row)
    if trunk.config.deploys:  # only a live check closes the row
        return [*task.linking(), closing.reopening(project.places, [row])]
    if link:
        how = f"Landed by looptk, verified by {link}."
    else:
        how = "Landed by looptk after review. No test proves it."
    return [
        *task.linking(),
        *closing.edits(project, trunk, [row], ahead, reviewed=not link),
        *phase_documents.on_landing(view, row, how, project.warn),
    ]
