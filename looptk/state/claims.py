"""The two records of a claim: a suffix in the row's assignee cell, and rtmx's marker file."""

import json
import os
import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from looptk.state import files
from looptk.state.backlog import Backlog
from looptk.text import slug

COLUMN = "assignee"
LOOP = "looptk:"
"""The loop's owners start with this, and no person's may."""
_OPENING = "[claimed by "
# `+N` counts the cells that a short row gained to reach the column, so that release can take them away again.
_SUFFIX = r" ?\[claimed by (\S+) at (\S+?)(?: \+(\d{1,4}))?\]"


@dataclass(frozen=True)
class Claim:
    id: str
    owner: str
    since: str
    """RFC 3339, in UTC; empty if the marker does not say."""

    @property
    def is_loops(self) -> bool:
        return self.owner.startswith(LOOP)

    def __str__(self) -> str:
        return f"claimed by {self.owner}" + (
            f" since {self.since[:16].replace('T', ' ')} UTC" if self.since else ""
        )


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _unquoted(text: str) -> str:
    return re.sub(
        r"(?:%[0-9A-F]{2})+",
        lambda found: bytes.fromhex(found[0].replace("%", "")).decode(errors="replace"),
        text,
    )


def in_cells(backlog: Backlog) -> dict[str, Claim]:
    found = {}
    if backlog.table.mentions(_OPENING):
        cells = backlog.table.column(COLUMN)
        for name, row in backlog.rows.items():
            if _OPENING in cells[row] and (suffix := re.search(_SUFFIX, cells[row])):
                found[name] = Claim(name, _unquoted(suffix[1]), suffix[2])
    return found


def with_cells(backlog: Backlog, add: Claim | None = None, remove: Collection[str] = ()) -> bytes:
    """The CSV with one claim written and others taken out."""
    table, changes, shorten = backlog.table, {}, {}
    for name in filter(backlog.__contains__, remove):
        row = backlog.rows[name]
        if suffix := re.search(_SUFFIX, cell := table.cell(row, COLUMN)):
            changes[row] = {COLUMN: re.sub(_SUFFIX, "", cell)}
            shorten[row] = int(suffix[3] or 0)
    if add:
        row = backlog.rows[backlog[add.id].id]
        cell, gained = table.cell(row, COLUMN), table.columns[COLUMN] + 1 - len(table.rows[row])
        if earlier := re.search(_SUFFIX, cell):
            cell, gained = re.sub(_SUFFIX, "", cell), int(earlier[3] or 0)
        owner = re.sub(r"[^A-Za-z0-9_.@:/-]", lambda found: slug(found[0]), add.owner)
        text = f"{_OPENING}{owner} at {add.since}{f' +{gained}' if gained > 0 else ''}]"
        changes[row] = {COLUMN: f"{cell} {text}" if cell else text}
    return table.splice(changes, shorten)


class Markers:
    """The claim files that rtmx and looptk both read."""

    def __init__(self, home: Path, requirements: str) -> None:
        self.folder = (home / requirements).parent / "claims"
        # `rtmx next --batch` writes to the second wherever the database is.
        self._folders = dict.fromkeys((self.folder, home / ".rtmx" / "claims"))

    def _files(self) -> list[tuple[Path, Claim]]:
        found = []
        for folder in filter(Path.is_dir, self._folders):
            for file in (
                folder / name for name in sorted(os.listdir(folder)) if name.endswith(".json")
            ):
                if file.is_file() and (content := files.read(file)) is not None:
                    found.append((file, _parsed(content, _unquoted(file.stem))))
        return found

    def read(self) -> dict[str, Claim]:
        return {claim.id: claim for _, claim in self._files()}

    def publish(self, claim: Claim) -> None:
        content = {"req_id": claim.id, "agent_id": claim.owner, "claimed_at": claim.since}
        files.publish(
            self.folder / f"{slug(claim.id)}.json", json.dumps(content, indent=2).encode() + b"\n"
        )

    def remove(self, name: str) -> None:
        for file, claim in self._files():
            if claim.id == name:
                file.unlink(missing_ok=True)


def _parsed(content: bytes, name: str) -> Claim:
    try:
        facts = json.loads(content)
        return Claim(
            str(facts.get("req_id") or name),
            str(facts["agent_id"]),
            str(facts.get("claimed_at") or ""),
        )
    except (ValueError, KeyError, AttributeError, RecursionError):
        # rtmx creates the file before it fills it, and the row is held from that moment.
        return Claim(name, "an unknown owner", "")
