"""rexyMCP's milestone folders, with a document or a line of a table for each phase."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from looptk.commands.importing.items import Item, Source
from looptk.errors import LooptkError
from looptk.state import files, phases
from looptk.state.phases import Phase
from looptk.state.requirements import Status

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


def folders_in(path: Path) -> list[tuple[int, Path]]:
    """Return this folder if it is a milestone's, else those inside it, each with its number."""
    is_a_milestone = phases.milestone_number(path.name) is not None
    folders = []
    for each in [path] if is_a_milestone else path.glob("*"):
        number = phases.milestone_number(each.name)
        if number is not None and each.is_dir():
            folders.append((number, each))
    return sorted(folders)


def require_no_part_of_one(file: Path) -> None:
    is_in_a_milestone = phases.milestone_number(file.parent.name) is not None
    if is_in_a_milestone and (file.name == "README.md" or phases.is_document(file.name)):
        raise LooptkError(f"{file} is part of a milestone. Import its folder, {file.parent}.")


def read(source: Source) -> list[Item]:
    by_document = {posixpath.normpath(row.file): row.id for row in source.known if row.file}
    items = []
    for number, path in folders_in(source.path):
        if not path.is_relative_to(source.home):
            raise LooptkError(
                f"{path} is outside {source.home}, so no row can name its documents. "
                "Copy it in first."
            )
        folder = path.relative_to(source.home).as_posix()
        for phase in _phases_in(folder, source):
            document = f"{folder}/{phase.file}" if phase.file else ""
            items.append(
                Item(
                    id=by_document.get(document) or _id_for(phase, number, source),
                    text=phase.title,
                    status=_STATUSES.get(phase.status, Status.MISSING),
                    left_out=f"is {phase.status}" if phase.status in _ABANDONED else "",
                    milestone=str(number),
                    document=document,
                    depends=tuple(_dependencies(phase.depends, number)),
                )
            )
    return items


def _id_for(phase: Phase, milestone: int, source: Source) -> str:
    # A document that was drafted for a row is named after that row.
    drafted_for = phase.file.removeprefix("phase-").removesuffix(".md")
    if drafted_for in source.known:
        return drafted_for
    return f"M{milestone}-phase-{phase.id}"


def _phases_in(folder: str, source: Source) -> list[Phase]:
    """Return the phases that the README's table lists, and those that have a document."""
    readme = f"{folder}/README.md"
    listed = {each.id: each for each in phases.table(files.read(source.home / readme), readme)}
    found = {name: replace(phase, file="") for name, phase in listed.items()}
    for file in sorted(filter(Path.is_file, (source.home / folder).glob("phase-?*.md"))):
        path = f"{folder}/{file.name}"
        phase = phases.document(file.read_bytes(), path)
        ids_linked_to_it = (each.id for each in listed.values() if each.file == file.name)
        name = next(ids_linked_to_it, phase.id.lower())
        if name in found and found[name].file:
            twin = found[name].file
            source.mismatches.append(f"{path} is phase {name}, as {twin} is. It was left out.")
            continue
        in_table = listed[name].status if name in listed else ""
        if _disagree(phase.status, in_table):
            source.mismatches.append(
                f"{path} says {phase.status} and {readme} says {in_table}. The document counts."
            )
        found[name] = replace(phase, id=name, status=phase.status or in_table)
    return list(found.values())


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
