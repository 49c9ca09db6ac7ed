"""Adds a backlog's items to the working CSV. Each is added, is there already, or is left out."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from looptk.commands.followups import require_person
from looptk.commands.importing import formats, groups
from looptk.commands.importing.items import Item, Source
from looptk.errors import LooptkError
from looptk.project.project import Project
from looptk.state import aside, backlog, files
from looptk.state import edits as splices
from looptk.state.backlog import ORIGIN, Backlog
from looptk.state.edits import Edit
from looptk.state.requirements import Status, priority_cell
from looptk.state.table import from_text
from looptk.text import argument, clip, one_line, printable

Row = dict[str, str]

HAS_NO_ROW = "which has no row"

_LONGEST_TEXT = 2000
_LONGEST_NOTES = 12_000


def run(project: Project, paths: Sequence[Path], dry_run: bool = False) -> dict[str, Any]:
    """Add the new rows. One that is there only gains a document that it lacked."""
    require_person("import")
    home = project.home.require_checked_out().resolve()
    with project.lock.writing():
        merge = Merge.into(project)
        sources = []
        for path in _backlogs(paths, home):
            source = Source(path, home, merge.known, merge.mismatches)
            chosen = formats.of(path)
            items = groups.resolved(chosen.read(source))
            if not items and path in map(Path.resolve, paths):
                raise LooptkError(
                    f"{path} has no checklist or task. Write each as: - [ ] what to do"
                )
            merge.take(items)
            sources.append({"path": source.name, "format": chosen.name, "items": len(items)})
        write(project, merge.edits(), dry_run)
    return merge.facts(sources, dry_run)


def rows_in_home(project: Project) -> Backlog:
    file = project.places.requirements
    return Backlog(project.home.read(file) or backlog.NO_ROWS, file)


def write(project: Project, edits: Sequence[Edit], dry_run: bool) -> None:
    """Edit the working CSV, and commit nothing."""
    file = project.places.requirements
    if dry_run:
        splices.apply(edits, file, project.home.read(file))  # for the errors that it may raise
    else:
        home = project.home.require_checked_out().resolve()
        files.update(home / file, partial(splices.apply, edits, file))


def _backlogs(paths: Sequence[Path], home: Path) -> list[Path]:
    meant = [each for path in paths for each in formats.meant_by(path.resolve(), home)]
    found = meant or formats.found_in(home)
    if not found:
        raise LooptkError(f"There is no backlog in its usual place in {home}. Name its file.")
    return list(dict.fromkeys(found))


def _once_there(project: Project) -> str:
    """Return every line that has been committed to the CSV, if it has had imported rows."""
    file = project.places.requirements
    if ORIGIN.encode() not in (project.home.read(file) or b""):
        return ""
    options = ("--format=", "--patch", "--unified=0", "--no-ext-diff", "--no-color")
    history = project.repository.git("log", *options, project.trunk.ref, "--", file)
    return "\n".join(line for line in history.splitlines() if line.startswith("+"))


@dataclass
class Merge:
    known: Backlog
    history: str
    new: dict[str, Item] = field(default_factory=dict)
    existing: list[str] = field(default_factory=list)
    linked: dict[str, Row] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    _origins: dict[str, str] = field(default_factory=dict)
    """The origin of each new row."""
    _rows_by_origin: dict[str, str] = field(default_factory=dict)

    @classmethod
    def into(cls, project: Project) -> "Merge":
        return cls(rows_in_home(project), _once_there(project))

    def __post_init__(self) -> None:
        cells = self.known.table.column(ORIGIN)
        for name, row in self.known.rows.items():
            self._rows_by_origin[from_text(cells[row].strip())] = name

    def take(self, items: list[Item]) -> None:
        seen: set[str] = set()
        for item in items:
            origin = _origin_of(item, seen)
            name = self._row_of(item, origin)
            if name in self.known and name not in self.existing:
                self._compare(item, str(name))
            elif item.left_out:
                self._skip(item, item.left_out)
            elif name:
                self._skip(item, "is listed twice, and the first counts")
            elif origin and origin in self.history:
                self._skip(item, "was imported before, and its row has been deleted")
            else:
                self._add(item, origin)

    def _row_of(self, item: Item, origin: str) -> str | None:
        """Return the row that stands for an item already, if one does."""
        if origin and origin in self._rows_by_origin:
            return self._rows_by_origin[origin]
        if item.former_id in self.known:
            return item.former_id
        if item.left_out or not (item.id in self.known or item.id in self.new):
            return None
        is_the_same = item.id in self.known and self.known[item.id].text == _text_of(item)
        return item.id if is_the_same or not origin else None

    def _compare(self, item: Item, name: str) -> None:
        ours = self.known[name]
        self.existing.append(name)
        if item.origin:
            self._rows_by_origin.setdefault(_origin_of(item, set()), name)
        if not item.left_out and ours.is_open == (item.status is Status.COMPLETE):
            self.mismatches.append(
                f"{name} is {ours.status} in the CSV and {item.status} in its source. "
                "The CSV counts."
            )
        if item.left_out and ours.is_open and name not in self.known.set_aside:
            advice = f"If its row is not wanted: looptk skip {argument(name)}"
            self.mismatches.append(f"{name} now {item.left_out}. {advice}")
        is_named_by_its_words = name == item.former_id != item.id
        if ours.text != _text_of(item) and not is_named_by_its_words:
            self.mismatches.append(
                f"{name} is `{one_line(item.text, 200)}` in its source. The CSV's words count. "
                "If that is another task, add it with: looptk add"
            )
        if item.document and not ours.file:
            self.linked[name] = {"requirement_file": item.document}

    def _skip(self, item: Item, why: str) -> None:
        name = one_line(item.id, 80)
        title = one_line(item.text, 80)
        if item.origin or not name:
            name = f"{name} ({title})" if name else f"`{title}`"
        self.skipped.append(f"{name} {why}")

    def _add(self, item: Item, origin: str) -> None:
        wanted = _as_an_id(item.id)
        names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
        name = next(each for each in names if each not in self.known and each not in self.new)
        if name != item.id:
            self.mismatches.append(
                f"The id {one_line(item.id)} is taken or unfit, so it is {name}."
            )
        self.new[name] = item
        self._origins[name] = origin
        if origin:
            self._rows_by_origin[origin] = name

    @property
    def set_aside(self) -> dict[str, str]:
        still_open = {
            name: item for name, item in self.new.items() if item.status is not Status.COMPLETE
        }
        reasons = {name: self._why_aside(item) for name, item in still_open.items()}
        return {name: why for name, why in reasons.items() if why}

    def _why_aside(self, item: Item) -> str:
        unknown = [other for other in item.depends if not self._row_for(item, other)]
        if unknown and item.waits_for_each:
            return f"blocked by {one_line(unknown[0], 48)}, {HAS_NO_ROW}"
        return item.set_aside

    def _row_for(self, item: Item, dependency: str) -> str | None:
        row = self._rows_by_origin.get(_origin(item.origin, dependency), dependency)
        return row if row in self.new or row in self.known else None

    def edits(self) -> list[Edit]:
        file = self.known.table.name
        edits = [Edit(file, "add-rows", {"rows": self._rows()})] if self.new else []
        if self.linked:
            edits.append(Edit(file, "cells", {"changes": self.linked}))
        return edits

    def facts(self, sources: list[dict[str, Any]], dry_run: bool) -> dict[str, Any]:
        """Return the `--json` object."""
        return {
            "file": self.known.table.name,
            "dry_run": dry_run,
            "sources": sources,
            "read": sum(each["items"] for each in sources),
            "added": list(self.new),
            "set_aside": [{"id": name, "why": why} for name, why in self.set_aside.items()],
            "existing": self.existing,
            "linked": list(self.linked),
            "skipped": self.skipped,
            "mismatches": self.mismatches,
        }

    def _rows(self) -> list[Row]:
        set_aside = self.set_aside
        found = []
        for name, item in self.new.items():
            is_done = item.status is Status.COMPLETE
            found.append(
                {
                    "req_id": name,
                    "category": one_line(item.category, 40),
                    "requirement_text": _text_of(item),
                    "validation_method": "imported" if is_done else "",
                    "status": item.status.value,
                    "priority": priority_cell(item.priority),
                    "phase": one_line(item.milestone, 80),
                    "notes": "" if is_done else _notes_of(item),
                    "dependencies": "|".join(self._dependencies(name, item)),
                    "requirement_file": item.document,
                    aside.COLUMN: aside.marked("", set_aside.get(name, "")),
                    ORIGIN: self._origins[name],
                }
            )
        return found

    def _dependencies(self, name: str, item: Item) -> list[str]:
        """Leave out any that has no row, which would block this one for ever."""
        kept = []
        for other in item.depends:
            row = self._row_for(item, other)
            if row:
                kept.append(row)
            else:
                self.mismatches.append(
                    f"{name} depends on {one_line(other)}, which has no row. "
                    "The dependency was left out."
                )
        return [each for each in dict.fromkeys(kept) if each != name]


def _origin_of(item: Item, seen: set[str]) -> str:
    """Return what ties a row to its item, whatever a person renames. An id may be repeated."""
    if not item.origin:
        return ""
    names = itertools.chain([item.id], (f"{item.id} {number}" for number in itertools.count(2)))
    origin = next(each for name in names if (each := _origin(item.origin, name)) not in seen)
    if not item.left_out:
        seen.add(origin)
    return origin


def _origin(backlog_name: str, name: str) -> str:
    return one_line(f"{backlog_name} [{name}]").replace('"', "'")


def words_of(item: Item) -> Row:
    """Return the cells that hold an open item's own words."""
    return {"requirement_text": _text_of(item), "notes": _notes_of(item)}


def _notes_of(item: Item) -> str:
    return clip(printable(item.details), _LONGEST_NOTES)


def _text_of(item: Item) -> str:
    return one_line(item.text, _LONGEST_TEXT) or item.id


def _as_an_id(name: str) -> str:
    """Commas and bars would split it in a list of ids, and a sign would start a formula."""
    return one_line(name, 120).replace(",", "-").replace("|", "-").lstrip("=+-@' ") or "TASK"
