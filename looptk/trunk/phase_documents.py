"""Keeping a row's phase document, its milestone's README and its bug reports in step with the loop."""

import datetime
import posixpath
import re
from collections.abc import Sequence

from looptk.errors import FileError
from looptk.state import phases
from looptk.state.edits import Edit
from looptk.state.markdown import inert
from looptk.state.requirements import Requirement
from looptk.text import slug
from looptk.trunk.view import Trunk


def _document(trunk: Trunk, row: Requirement) -> tuple[str, str] | None:
    """The path and the phase id, if the row's file is a phase document that can be read."""
    path = posixpath.normpath(row.file)
    if not phases.is_document(posixpath.basename(path)) or not (data := trunk.read(path)):
        return None
    try:
        return path, phases.document(data, path).id
    except FileError as error:
        trunk.project.warn(str(error))
        return None


def _bugs(trunk: Trunk, commit: str, folder: str, phase: str) -> dict[str, int]:
    paths = (path for path, entry in trunk.objects.files(commit, folder) if entry.is_file)
    return {
        path: number
        for path in paths
        if (number := phases.bug_number(posixpath.basename(path), phase))
    }


def on_landing(trunk: Trunk, row: Requirement, how: str) -> list[Edit]:
    if not (found := _document(trunk, row)):
        return []
    path, phase = found
    folder = posixpath.dirname(path)
    edits = [
        Edit(path, "phase-status", {"value": "done"}),
        Edit(path, "phase-log", {"day": str(datetime.date.today()), "how": how}),
    ]
    if trunk.read(readme := posixpath.join(folder, "README.md")):
        edits.append(Edit(readme, "phase-cell", {"phase": phase, "value": "done"}))
    return edits + [
        Edit(bug, "verify-bug", {})
        for bug in _bugs(trunk, trunk.commit, posixpath.join(folder, "bugs"), phase)
    ]


def on_bounce(trunk: Trunk, row: Requirement, findings: Sequence[str]) -> list[Edit]:
    if not findings or not (found := _document(trunk, row)):
        return []
    path, phase = found
    project, folder = trunk.project, posixpath.join(posixpath.dirname(path), "bugs")
    taken = [
        number
        for commit in (trunk.commit, project.tip())
        for number in _bugs(trunk, commit, folder, phase).values()
    ]
    if project.has_home:
        taken += [
            phases.bug_number(file.name, phase) or 0
            for file in (project.home / folder).glob("*.md")
        ]
    number = max(taken, default=0) + 1
    arguments = {
        "phase": phase,
        "number": number,
        "day": str(datetime.date.today()),
        "findings": list(findings),
    }
    return [Edit(f"{folder}/bug-{phase}-{number}.md", "file-bug", arguments)]


def _imported_id(row: Requirement) -> str | None:
    found = re.fullmatch(rf"(M\d+)-phase-({phases.ID})", row.id)
    return found[2] if found and found[1] == row.milestone.name else None


def _folder(trunk: Trunk, row: Requirement) -> str:
    name = slug(row.milestone.name or "unscheduled")
    number = phases.milestone_number(name)
    for path, _ in trunk.objects.files(trunk.commit, phases.ROOT):
        folder, inside, _ = path.removeprefix(f"{phases.ROOT}/").partition("/")
        same = number is not None and phases.milestone_number(folder) == number
        if inside and (same or folder.startswith(f"{name}-") or folder == name):
            return f"{phases.ROOT}/{folder}"
    return f"{phases.ROOT}/{name}"


def path_for(trunk: Trunk, row: Requirement) -> str:
    """The row's file, or where its phase document is to be drafted."""
    if row.file:
        return row.file
    folder = _folder(trunk, row)
    if not (phase := _imported_id(row)):
        return f"{folder}/{phases.file_name(row.id, '')}"
    listed = phases.table(trunk.read(f"{folder}/README.md"), f"{folder}/README.md")
    linked = next(
        (
            each.file
            for each in listed
            if each.id == phase and each.file.startswith(f"phase-{phase}-")
        ),
        "",
    )
    return f"{folder}/{linked or phases.file_name(phase, row.text)}"


def skeleton(trunk: Trunk, row: Requirement) -> str:
    needs = trunk.rows.dependencies(row.id) if row.id in trunk.rows else ()
    return trunk.render(
        "files/phase.md.j2",
        phase=slug(_imported_id(row) or row.id),
        id=inert(row.id),
        title=inert(row.text or row.id, 100),
        text=inert(row.text),
        target=inert(row.target),
        milestone=inert(row.milestone.name),
        depends=inert(", ".join(name.removeprefix(f"{row.milestone}-") for name in needs)),
        test=inert("::".join(filter(None, (row.test_module, row.test_function)))),
    )
