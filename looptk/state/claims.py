"""The two records of a claim: a suffix in the row's assignee cell, and rtmx's marker file."""

import json
import os
import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from looptk.errors import FileError
from looptk.state import files
from looptk.state.backlog import Backlog
from looptk.state.table import Table
from looptk.text import slug

COLUMN = "assignee"
LOOP = "looptk:"
"""The loop's owners start with this, and no person's may."""

_OPENING = "[claimed by "
# `+N` counts the cells that a short row gained to reach the column, so that release can take them
# away again.
_SUFFIX = r" ?\[claimed by (?P<owner>\S+) at (?P<since>\S+?)(?: \+(?P<gained>\d{1,4}))?\]"
_UNSAFE_IN_AN_OWNER = r"[^A-Za-z0-9_.@:/-]"
_ESCAPED_BYTES = r"(?:%[0-9A-F]{2})+"


@dataclass(frozen=True)
class Claim:
    id: str
    owner: str
    since: str
    """RFC 3339, in UTC; empty if the marker does not say."""
    trunk: str = field(default="", compare=False)
    """Trunk's commit at that time. Only looptk's copy of a person's marker has it."""

    @property
    def is_loops(self) -> bool:
        return self.owner.startswith(LOOP)

    def __str__(self) -> str:
        if not self.since:
            return f"claimed by {self.owner}"
        minute = self.since[:16].replace("T", " ")
        return f"claimed by {self.owner} since {minute} UTC"


def now() -> str:
    """Return the time as a claim records it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _unescaped(text: str) -> str:
    """Undo the escapes that `slug` writes, which are in upper case."""
    return re.sub(_ESCAPED_BYTES, lambda found: unquote(found[0]), text)


def in_cells(backlog: Backlog) -> dict[str, Claim]:
    """Return the claims that the assignee cells record, by id."""
    if not backlog.table.mentions(_OPENING):
        return {}
    cells = backlog.table.column(COLUMN)
    found = {}
    for name, row in backlog.rows.items():
        if _OPENING not in cells[row]:
            continue
        suffix = re.search(_SUFFIX, cells[row])
        if suffix:
            found[name] = Claim(name, _unescaped(suffix["owner"]), suffix["since"])
    return found


def with_cells(backlog: Backlog, add: Claim | None = None, remove: Collection[str] = ()) -> bytes:
    """Return the CSV with one claim written and others taken out."""
    table = backlog.table
    changes = {}
    shorten = {}
    for name in remove:
        if name not in backlog:
            continue
        row = backlog.rows[name]
        cell = table.cell(row, COLUMN)
        suffix = re.search(_SUFFIX, cell)
        if suffix:
            changes[row] = {COLUMN: re.sub(_SUFFIX, "", cell)}
            shorten[row] = _cells_gained(suffix)
    if add:
        backlog.require(add.id)
        row = backlog.rows[add.id]
        changes[row] = {COLUMN: _claimed_cell(table, row, add)}
    return table.splice(changes, shorten)


def without(data: bytes, file: str, name: str) -> bytes:
    """Return some version of the CSV without one row's claim. One that is broken stays as it is."""
    try:
        backlog = Backlog(data, file)
    except FileError:
        return data
    if name not in in_cells(backlog):
        return data
    return with_cells(backlog, remove=[name])


def _cells_gained(suffix: re.Match[str]) -> int:
    return int(suffix["gained"] or 0)


def _claimed_cell(table: Table, row: int, claim: Claim) -> str:
    """Return a row's assignee cell with this claim in place of any earlier one."""
    cell = table.cell(row, COLUMN)
    earlier = re.search(_SUFFIX, cell)
    if earlier:
        cell = re.sub(_SUFFIX, "", cell)
        gained = _cells_gained(earlier)
    else:
        gained = table.columns[COLUMN] + 1 - len(table.rows[row])

    owner = re.sub(_UNSAFE_IN_AN_OWNER, lambda found: slug(found[0]), claim.owner)
    facts = f"{owner} at {claim.since}"
    if gained > 0:
        facts += f" +{gained}"
    suffix = f"{_OPENING}{facts}]"
    if not cell:
        return suffix
    return f"{cell} {suffix}"


class MarkerFiles:
    """A file for each claim, in rtmx's format. New ones go in the first folder."""

    def __init__(self, *folders: Path) -> None:
        self.folder = folders[0]
        self._folders = list(dict.fromkeys(folders))

    def _files(self) -> list[Path]:
        found = []
        for folder in self._folders:
            if folder.is_dir():
                names = sorted(os.listdir(folder))
                found += [folder / name for name in names if name.endswith(".json")]
        return [file for file in found if file.is_file()]

    def _claims_by_file(self) -> dict[Path, Claim]:
        found = {}
        for file in self._files():
            content = files.read(file)
            if content is not None:
                found[file] = _parsed(content, _unescaped(file.stem))
        return found

    def read(self) -> dict[str, Claim]:
        """Return the claims that have a marker, by id."""
        return {claim.id: claim for claim in self._claims_by_file().values()}

    def publish(self, claim: Claim) -> None:
        """Write a claim's marker. Raises FileExistsError if there is one already."""
        facts = {"req_id": claim.id, "agent_id": claim.owner, "claimed_at": claim.since}
        if claim.trunk:
            facts["trunk"] = claim.trunk
        content = json.dumps(facts, indent=2) + "\n"
        files.publish(self.folder / f"{slug(claim.id)}.json", content.encode())

    def remove(self, name: str) -> None:
        """Delete every marker for this id, whoever holds it."""
        for file, claim in self._claims_by_file().items():
            if claim.id == name:
                file.unlink(missing_ok=True)


class Markers(MarkerFiles):
    """The claim files in a worktree, which rtmx and looptk both read."""

    def __init__(self, home: Path, requirements: str) -> None:
        # `rtmx next --batch` writes to the second wherever the database is.
        super().__init__((home / requirements).parent / "claims", home / ".rtmx" / "claims")


def _parsed(content: bytes, name: str) -> Claim:
    try:
        facts = json.loads(content)
        return Claim(
            id=str(facts.get("req_id") or name),
            owner=str(facts["agent_id"]),
            since=str(facts.get("claimed_at") or ""),
            trunk=str(facts.get("trunk") or ""),
        )
    except (ValueError, KeyError, AttributeError, RecursionError):
        # rtmx creates the file before it fills it, and the row is held from that moment.
        return Claim(name, "an unknown owner", "")
