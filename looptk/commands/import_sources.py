"""Reads milestone folders and checklists, and makes a row of each phase or item."""

import posixpath
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from looptk.errors import LooptkError
from looptk.state import files, phases
from looptk.state.backlog import Backlog
from looptk.state.phases import Item, Phase
from looptk.state.requirements import Status, milestone_of
from looptk.text import digest, one_line

Row = dict[str, str]

_ABANDONED = ("dropped", "rolled-back")
_STATUSES = {
    **dict.fromkeys(phases.FINISHED, Status.COMPLETE),
    **dict.fromkeys(("in-progress", "review", "blocked"), Status.PARTIAL),
}
_DEPENDENCY = (
    r"(?i)[\s,;+&*`\[]*(?:and )?"  # what separates it from the one before
    rf"(?:(M\d+)[\s/-]+)?phase[- ]({phases.ID})\b"
    r"[*`\]]*(?:\s*\([^)]*\))?"  # closing marks, and a remark or a link's target
)
_ITEM_WITH_AN_ID = r"[*`]*([A-Z][A-Z0-9]*(?:-[A-Z0-9]+)*-\d+)[*`]*(?::[*`]*| [—–-]) +(.+)"
_MILESTONE_HEADING = r"(?i)(?:M|milestone |phase )\d"


class Sources:
    """What the sources that have been read so far hold."""

    def __init__(self, home: Path, known: Backlog) -> None:
        self.rows: dict[str, Row] = {}
        self.mismatches: list[str] = []
        self.skipped: list[str] = []
        self._home = home
        self._known = known
        self._ids_by_document = {posixpath.normpath(row.file): row.id for row in known if row.file}

    def read(self, path: Path) -> None:
        """Read a milestone folder, a folder of them, or a checklist."""
        if not path.exists():
            advice = "Name a milestone folder, a folder of them or a Markdown checklist."
            raise LooptkError(f"There is no {path}. {advice}")
        if path.is_file():
            self._read_checklist(path)
            return
        for number, folder in _milestone_folders(path):
            if not folder.is_relative_to(self._home):
                raise LooptkError(
                    f"{folder} is outside {self._home}, so no row can name its documents. "
                    "Copy it in first."
                )
            self._read_milestone(number, folder.relative_to(self._home).as_posix())

    def _read_milestone(self, number: int, folder: str) -> None:
        for phase in self._phases_in(folder):
            document = f"{folder}/{phase.file}" if phase.file else ""
            name = self._id_for(phase, number, document)
            if phase.status in _ABANDONED:
                self.skipped.append(f"{name} is {phase.status}")
            elif name in self.rows and self.rows[name].get("requirement_file") != document:
                self.mismatches.append(f"{folder} has a second {name}. It was left out.")
            else:
                status = _STATUSES.get(phase.status, Status.MISSING)
                self.rows[name] = {
                    **_row(name, phase.title, status, str(number)),
                    "requirement_file": document,
                    "dependencies": "|".join(_dependencies(phase.depends, number)),
                }

    def _id_for(self, phase: Phase, milestone: int, document: str) -> str:
        if document in self._ids_by_document:
            return self._ids_by_document[document]
        # A document that was drafted for a row is named after that row.
        drafted_for = phase.file.removeprefix("phase-").removesuffix(".md")
        if drafted_for in self._known:
            return drafted_for
        return f"M{milestone}-phase-{phase.id}"

    def _phases_in(self, folder: str) -> list[Phase]:
        """Return the phases that the README's table lists, and those that have a document."""
        readme = f"{folder}/README.md"
        listed = {each.id: each for each in phases.table(files.read(self._home / readme), readme)}
        found = {name: replace(phase, file="") for name, phase in listed.items()}
        for file in sorted(filter(Path.is_file, (self._home / folder).glob("phase-?*.md"))):
            path = f"{folder}/{file.name}"
            phase = phases.document(file.read_bytes(), path)
            ids_linked_to_it = (each.id for each in listed.values() if each.file == file.name)
            name = next(ids_linked_to_it, phase.id.lower())
            if name in found and found[name].file:
                twin = found[name].file
                self.mismatches.append(f"{path} is phase {name}, as {twin} is. It was left out.")
                continue
            in_table = listed[name].status if name in listed else ""
            if _disagree(phase.status, in_table):
                self.mismatches.append(
                    f"{path} says {phase.status} and {readme} says {in_table}. The document counts."
                )
            found[name] = replace(phase, id=name, status=phase.status or in_table)
        return list(found.values())

    def _read_checklist(self, path: Path) -> None:
        is_in_a_milestone = phases.milestone_number(path.parent.name) is not None
        if is_in_a_milestone and (path.name == "README.md" or phases.is_document(path.name)):
            raise LooptkError(f"{path} is part of a milestone. Import its folder, {path.parent}.")
        items = phases.checklist(path.read_bytes(), str(path))
        if not items:
            raise LooptkError(f"{path} has no checklist. Write each task as: - [ ] what to do")

        prefix = "-".join(re.findall(r"[A-Z0-9]+", path.stem.upper()))[:20].strip("-") or "TASK"
        seen = Counter[str]()
        for item in items:
            named = re.fullmatch(_ITEM_WITH_AN_ID, item.text)
            if named and seen[named[1]]:
                self.mismatches.append(f"{path.name} lists {named[1]} twice. The first counts.")
            elif named:
                seen[named[1]] += 1
                self._add_item(named[1], named[2], item)
            else:
                # An id made from the words, not the position, survives reordering and ticking.
                words = " ".join(item.text.lower().split())
                seen[words] += 1
                self._add_item(f"{prefix}-{digest(words, seen[words])[:8]}", item.text, item)

    def _add_item(self, name: str, text: str, item: Item) -> None:
        headings = (each for each in item.headings if re.match(_MILESTONE_HEADING, each))
        milestone = milestone_of(next(headings, "")).name.removeprefix("M")
        status = Status.COMPLETE if item.done else Status.MISSING
        self.rows[name] = _row(name, text, status, milestone)


def _milestone_folders(path: Path) -> list[tuple[int, Path]]:
    """Return this folder if it is a milestone's, else those inside it, each with its number."""
    is_a_milestone = phases.milestone_number(path.name) is not None
    folders = []
    for each in [path] if is_a_milestone else path.iterdir():
        number = phases.milestone_number(each.name)
        if number is not None and each.is_dir():
            folders.append((number, each))
    if not folders:
        advice = "Name one, or a Markdown checklist."
        raise LooptkError(f"{path} holds no folder named like M1-title. {advice}")
    return sorted(folders)


def _disagree(one: str, other: str) -> bool:
    """Return whether two statuses are both given, and mean different things."""
    are_both_finished = one in phases.FINISHED and other in phases.FINISHED
    return bool(one and other) and one != other and not are_both_finished


def _dependencies(text: str, milestone: int) -> list[str]:
    """Return the phases that the text opens with. Any that later prose names are not needed."""
    names = []
    while found := re.match(_DEPENDENCY, text):
        its_milestone = (found[1] or f"M{milestone}").upper()
        names.append(f"{its_milestone}-phase-{found[2].lower()}")
        text = text[found.end() :]
    return names


def _row(name: str, text: str, status: Status, milestone: str) -> Row:
    return {
        "req_id": name,
        "requirement_text": one_line(text) or name,
        "validation_method": "imported" if status is Status.COMPLETE else "",
        "status": status.value,
        "priority": "MEDIUM",
        "phase": milestone,
    }
