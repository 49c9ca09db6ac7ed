"""A change to a shared file, as data: it can be applied to several versions of the file, and again after a crash."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from looptk.state import backlog, claims, followups, phases, pointer


def _unclaim(data: bytes, name: str, tasks: list[str]) -> bytes:
    rows = backlog.Backlog(data, name)
    if claims.COLUMN not in rows.table.columns:
        return rows.table.with_column(claims.COLUMN)
    return claims.with_cells(rows, remove=tasks)


def _if_present(splice: Callable[..., bytes]) -> Callable[..., bytes | None]:
    return lambda data, name, **arguments: splice(data, name, **arguments) if data else data


# Each of these gives the same result when it is applied a second time.
_SPLICES: dict[str, Any] = {
    "cells": _if_present(backlog.set_cells),
    "unclaim": _if_present(_unclaim),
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
    for edit in edits:
        if edit.path == path:
            data = _SPLICES[edit.splice](data, path, **edit.arguments)
    return data
