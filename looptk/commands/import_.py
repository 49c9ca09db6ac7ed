"""Rows from rexyMCP's milestone folders and from Markdown checklists."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from looptk.commands.followups import require_person
from looptk.errors import LooptkError
from looptk.project.project import Project
from looptk.state import backlog, files, phases
from looptk.state.backlog import Backlog
from looptk.state.phases import Phase
from looptk.state.requirements import Status, milestone_of
from looptk.text import digest, one_line

_ABANDONED = ("dropped", "rolled-back")
_STATUSES = {
    **dict.fromkeys(phases.FINISHED, Status.COMPLETE),
    **dict.fromkeys(("in-progress", "review", "blocked"), Status.PARTIAL),
}
_NEED = (
    rf"(?i)[\s,;+&*`\[]*(?:and )?(?:(M\d+)[\s/-]+)?phase[- ]({phases.ID})\b[*`\]]*(?:\s*\([^)]*\))?"
)


def _row(name: str, text: str, status: Status, milestone: object, **cells: str) -> dict[str, str]:
    return {
        "req_id": name,
        "requirement_text": one_line(text) or name,
        "validation_method": "imported" if status is Status.COMPLETE else "",
        "status": status.value,
        "priority": "MEDIUM",
        "phase": str(milestone),
        **cells,
    }


def _needs(depends: str, number: int) -> list[str]:
    """Only the phases that the value opens with: the prose after them names others that are not needed."""
    needs = []
    while found := re.match(_NEED, depends):
        needs.append(f"{(found[1] or f'M{number}').upper()}-phase-{found[2].lower()}")
        depends = depends[found.end() :]
    return needs


class _Reading:
    def __init__(self, home: Path, known: Backlog) -> None:
        self.home, self.known = home, known
        self.rows: dict[str, dict[str, str]] = {}
        self.mismatches: list[str] = []
        self.skipped: list[str] = []
        self._owners = {posixpath.normpath(row.file): row.id for row in known if row.file}

    def path(self, path: Path) -> None:
        if not path.exists():
            raise LooptkError(
                f"There is no {path}. Name a milestone folder, a folder of them or a Markdown checklist."
            )
        if path.is_file():
            in_milestone = phases.milestone_number(path.parent.name) is not None
            if in_milestone and (path.name == "README.md" or phases.is_document(path.name)):
                raise LooptkError(
                    f"{path} is part of a milestone. Import its folder, {path.parent}."
                )
            return self._checklist(path)
        inside = [path] if phases.milestone_number(path.name) is not None else path.iterdir()
        folders = [
            (n, each)
            for each in inside
            if (n := phases.milestone_number(each.name)) is not None and each.is_dir()
        ]
        if not folders:
            raise LooptkError(
                f"{path} holds no folder named like M1-title. Name one, or a Markdown checklist."
            )
        for number, folder in sorted(folders):
            if not folder.is_relative_to(self.home):
                raise LooptkError(
                    f"{folder} is outside {self.home}, so no row can name its documents. Copy it in first."
                )
            self._milestone(number, folder.relative_to(self.home).as_posix())
        return None

    def _phases(self, folder: str) -> list[Phase]:
        readme = f"{folder}/README.md"
        listed = {phase.id: phase for phase in phases.table(files.read(self.home / readme), readme)}
        found = {name: replace(phase, file="") for name, phase in listed.items()}
        for file in sorted(filter(Path.is_file, (self.home / folder).glob("phase-?*.md"))):
            path = f"{folder}/{file.name}"
            phase = phases.document(file.read_bytes(), path)
            name = next(
                (each.id for each in listed.values() if each.file == file.name), phase.id.lower()
            )
            if name in found and found[name].file:
                self.mismatches.append(
                    f"{path} is phase {name}, as {found[name].file} is. It was left out."
                )
                continue
            theirs = listed[name].status if name in listed else ""
            if (
                theirs
                and phase.status
                and theirs != phase.status
                and not {theirs, phase.status} <= {*phases.FINISHED}
            ):
                self.mismatches.append(
                    f"{path} says {phase.status} and {readme} says {theirs}. The document counts."
                )
            found[name] = replace(phase, id=name, status=phase.status or theirs)
        return list(found.values())

    def _milestone(self, number: int, folder: str) -> None:
        for phase in self._phases(folder):
            path = f"{folder}/{phase.file}" if phase.file else ""
            # A document that was drafted for a row is named after that row.
            drafted = phase.file.removeprefix("phase-").removesuffix(".md")
            name = self._owners.get(path) or (
                drafted if drafted in self.known else f"M{number}-phase-{phase.id}"
            )
            if phase.status in _ABANDONED:
                self.skipped.append(f"{name} is {phase.status}")
            elif name in self.rows and self.rows[name].get("requirement_file") != path:
                self.mismatches.append(f"{folder} has a second {name}. It was left out.")
            else:
                status, needs = (
                    _STATUSES.get(phase.status, Status.MISSING),
                    _needs(phase.depends, number),
                )
                self.rows[name] = _row(
                    name,
                    phase.title,
                    status,
                    number,
                    requirement_file=path,
                    dependencies="|".join(needs),
                )

    def _checklist(self, path: Path) -> None:
        items, seen = phases.checklist(path.read_bytes(), str(path)), Counter[str]()
        if not items:
            raise LooptkError(f"{path} has no checklist. Write each task as: - [ ] what to do")
        prefix = "-".join(re.findall(r"[A-Z0-9]+", path.stem.upper()))[:20].strip("-") or "TASK"
        for item in items:
            named = re.fullmatch(
                r"[*`]*([A-Z][A-Z0-9]*(?:-[A-Z0-9]+)*-\d+)[*`]*(?::[*`]*| [—–-]) +(.+)", item.text
            )
            if named and seen[named[1]]:
                self.mismatches.append(f"{path.name} lists {named[1]} twice. The first counts.")
                continue
            # An id made from the words, unlike one made from the position, survives reordering and ticking.
            key = named[1] if named else " ".join(item.text.lower().split())
            seen[key] += 1
            name = named[1] if named else f"{prefix}-{digest(key, seen[key])[:8]}"
            heading = next(
                (
                    each
                    for each in item.headings
                    if re.match(r"(?i)(?:M|milestone |phase )\d", each)
                ),
                "",
            )
            status = Status.COMPLETE if item.done else Status.MISSING
            self.rows[name] = _row(
                name, named[2] if named else item.text, status, milestone_of(heading).name[1:]
            )

    def settle(self) -> None:
        for name, row in self.rows.items():
            if name in self.known:
                if self.known[name].is_open == (row["status"] == Status.COMPLETE):
                    here = self.known[name].status
                    self.mismatches.append(
                        f"{name} is {here} in the CSV and {row['status']} in its source. The CSV counts."
                    )
                continue
            needs = [
                other for other in row.get("dependencies", "").split("|") if other and other != name
            ]
            kept = [other for other in needs if other in self.rows or other in self.known]
            row["dependencies"] = "|".join(kept)
            self.mismatches += [
                f"{name} depends on {other}, which has no row. The dependency was left out."
                for other in needs
                if other not in kept
            ]


def run(project: Project, paths: Sequence[Path]) -> dict[str, Any]:
    """Add the rows that are new to the working CSV. A row that is there only gains a document that it lacked."""
    require_person("import")
    place, home = project.places.requirements, project.home.resolve()
    with project.writing():
        known = Backlog(project.read(place) or b"req_id,requirement_text\n", place)
        reading = _Reading(home, known)
        for path in dict.fromkeys(path.resolve() for path in paths or [home / phases.ROOT]):
            reading.path(path)
        reading.settle()
        new = [row for name, row in reading.rows.items() if name not in known]
        linked = {
            name: {"requirement_file": row["requirement_file"]}
            for name, row in reading.rows.items()
            if name in known and row.get("requirement_file") and not known[name].file
        }
        if new:
            files.update(home / place, lambda data: backlog.add_rows(data, place, new))
        if linked:
            files.update(home / place, lambda data: data and backlog.set_cells(data, place, linked))
    return {
        "file": place,
        "added": [row["req_id"] for row in new],
        "existing": [name for name in reading.rows if name in known],
        "linked": list(linked),
        "skipped": reading.skipped,
        "mismatches": reading.mismatches,
    }
