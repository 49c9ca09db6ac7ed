"""Adds a backlog's items to the working CSV. Each is added, is there already, or is left out."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from looptk.commands.followups import require_person
from looptk.commands.importing import formats, groups
from looptk.commands.importing.items import Item, Source
from looptk.errors import LooptkError
from looptk.project.project import Project
from looptk.state import aside, backlog, files
from looptk.state.backlog import Backlog
from looptk.state.requirements import Status, priority_cell
from looptk.state.table import from_text
from looptk.text import argument, clip, one_line, printable

Row = dict[str, str]

_ORIGIN = "imported_from"
_LONGEST_TEXT = 2000
_LONGEST_NOTES = 12_000


def run(project: Project, paths: Sequence[Path], dry_run: bool = False) -> dict[str, Any]:
    """Add the new rows. One that is there only gains a document that it lacked."""
    require_person("import")
    file = project.places.requirements
    home = project.home.require_checked_out().resolve()
    with project.lock.writing():
        merge = _Merge(
            Backlog(project.home.read(file) or backlog.NO_ROWS, file), _once_there(project)
        )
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
        rows = merge.rows()

        def merged(data: bytes | None) -> bytes | None:
            if not rows and not merge.linked:
                return data
            return backlog.set_cells(backlog.add_rows(data, file, rows), file, merge.linked)

        if dry_run:
            merged(project.home.read(file))  # for the errors that it may raise
        else:
            files.update(home / file, merged)
    return {
        "file": file,
        "dry_run": dry_run,
        "sources": sources,
        "read": sum(each["items"] for each in sources),
        "added": list(merge.new),
        "set_aside": [{"id": name, "why": why} for name, why in merge.set_aside.items()],
        "existing": merge.existing,
        "linked": list(merge.linked),
        "skipped": merge.skipped,
        "mismatches": merge.mismatches,
    }


def _backlogs(paths: Sequence[Path], home: Path) -> list[Path]:
    meant = [each for path in paths for each in formats.meant_by(path.resolve(), home)]
    found = meant or formats.found_in(home)
    if not found:
        raise LooptkError(f"There is no backlog in its usual place in {home}. Name its file.")
    return list(dict.fromkeys(found))


def _once_there(project: Project) -> str:
    """Return every line that has been committed to the CSV, if it has had imported rows."""
    file = project.places.requirements
    if _ORIGIN.encode() not in (project.home.read(file) or b""):
        return ""
    options = ("--format=", "--patch", "--unified=0", "--no-ext-diff", "--no-color")
    history = project.repository.git("log", *options, project.trunk.ref, "--", file)
    return "\n".join(line for line in history.splitlines() if line.startswith("+"))


@dataclass
class _Merge:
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

    def __post_init__(self) -> None:
        cells = self.known.table.column(_ORIGIN)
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
        return {name: item.set_aside for name, item in still_open.items() if item.set_aside}

    def rows(self) -> list[Row]:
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
                    "notes": "" if is_done else clip(printable(item.details), _LONGEST_NOTES),
                    "dependencies": "|".join(self._dependencies(name, item)),
                    "requirement_file": item.document,
                    aside.COLUMN: aside.marked("", set_aside.get(name, "")),
                    _ORIGIN: self._origins[name],
                }
            )
        return found

    def _dependencies(self, name: str, item: Item) -> list[str]:
        """Leave out any that has no row, which would block this one for ever."""
        kept = []
        for other in item.depends:
            row = self._rows_by_origin.get(_origin(item.origin, other), other)
            if row in self.new or row in self.known:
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


def _text_of(item: Item) -> str:
    return one_line(item.text, _LONGEST_TEXT) or item.id


def _as_an_id(name: str) -> str:
    """Commas and bars would split it in a list of ids, and a sign would start a formula."""
    return one_line(name, 120).replace(",", "-").replace("|", "-").lstrip("=+-@' ") or "TASK"
