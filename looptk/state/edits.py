"""A change to a shared file, as data.

So it can be applied to several versions of the file, and again after a crash.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from looptk.state import backlog, claims, followups, phases, pointer


def _set_cells(data: bytes | None, name: str, changes: dict[str, dict[str, str]]) -> bytes | None:
    if not data:
        return data
    return backlog.set_cells(data, name, changes)


def _set_aside(data: bytes | None, name: str, reasons: dict[str, str]) -> bytes | None:
    if not data:
        return data
    return backlog.set_aside(data, name, reasons)


def _mark_pull_request(data: bytes | None, name: str, **mark: str) -> bytes | None:
    if not data:
        return data
    return backlog.mark_pull_request(data, name, **mark)


def _unclaim(data: bytes | None, name: str, tasks: list[str]) -> bytes | None:
    if not data:
        return data
    rows = backlog.Backlog(data, name)
    if claims.COLUMN not in rows.table.columns:
        return rows.table.with_column(claims.COLUMN)
    return claims.with_cells(rows, remove=tasks)


# Each takes a file's content and name, and gives the same result when it is applied a second time.
_SPLICES: dict[str, Callable[..., bytes | None]] = {
    "cells": _set_cells,
    "set-aside": _set_aside,
    "pull-request": _mark_pull_request,
    "unclaim": _unclaim,
    "pointer": pointer.write,
    "add-followup": followups.add,
    "resolve-followup": followups.resolve,
    "add-rows": backlog.add_rows,
    "phase-status": phases.set_status,
    "phase-log": phases.log,
    "phase-cell": phases.set_cell,
    "file-bug": phases.file_bug,
    "verify-bug": phases.verify_bug,
}


@dataclass(frozen=True)
class Edit:
    path: str
    splice: str
    arguments: dict[str, Any]


def apply(edits: Iterable[Edit], path: str, data: bytes | None) -> bytes | None:
    """Return a file's content after those of the edits that concern it. None is no file."""
    for edit in edits:
        if edit.path == path:
            splice = _SPLICES[edit.splice]
            data = splice(data, path, **edit.arguments)
    return data
