"""Keeps a row's phase document, its milestone's README and its bug reports up to date."""

import datetime
import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from looptk.errors import FileError
from looptk.project.project import Project
from looptk.state import phases
from looptk.state.edits import Edit
from looptk.state.markdown import inert
from looptk.state.requirements import Requirement
from looptk.text import slug
from looptk.trunk.view import Trunk


class _Document(NamedTuple):
    path: str
    phase: str

    def beside(self, name: str) -> str:
        return posixpath.join(posixpath.dirname(self.path), name)


def _document(trunk: Trunk, row: Requirement, warn: Callable[[str], None]) -> _Document | None:
    """Return the row's file, if that is a phase document which can be read."""
    path = posixpath.normpath(row.file)
    if not phases.is_document(posixpath.basename(path)):
        return None
    data = trunk.read(path)
    if not data:
        return None
    try:
        return _Document(path, phases.document(data, path).id)
    except FileError as error:
        warn(str(error))
        return None


def _bug_reports(trunk: Trunk, document: _Document) -> dict[str, int]:
    """Return the number of each of the phase's bug reports, by path."""
    reports = {}
    for path, entry in trunk.objects.files(trunk.commit, document.beside("bugs")):
        number = phases.bug_number(posixpath.basename(path), document.phase)
        if number and entry.is_file:
            reports[path] = number
    return reports


def on_landing(trunk: Trunk, row: Requirement, how: str, warn: Callable[[str], None]) -> list[Edit]:
    """Return the edits that mark the row's phase done, and its bug reports verified."""
    document = _document(trunk, row, warn)
    if not document:
        return []
    edits = [
        Edit(document.path, "phase-status", {"value": "done"}),
        Edit(document.path, "phase-log", {"day": str(datetime.date.today()), "how": how}),
    ]
    readme = document.beside("README.md")
    if trunk.read(readme):
        edits.append(Edit(readme, "phase-cell", {"phase": document.phase, "value": "done"}))
    return edits + [Edit(path, "verify-bug", {}) for path in _bug_reports(trunk, document)]


def on_bounce(
    project: Project, trunk: Trunk, row: Requirement, findings: Sequence[str]
) -> list[Edit]:
    """Return the edit that files a review's findings as the phase's next bug report."""
    document = _document(trunk, row, project.warn)
    if not document or not findings:
        return []
    folder = document.beside("bugs")
    taken = list(_bug_reports(trunk, document).values())
    taken += _bug_reports(Trunk(project), document).values()
    if project.home.exists:
        for file in (project.home.path / folder).glob("*.md"):
            taken.append(phases.bug_number(file.name, document.phase) or 0)
    number = max(taken, default=0) + 1
    arguments = {
        "phase": document.phase,
        "number": number,
        "day": str(datetime.date.today()),
        "findings": list(findings),
    }
    return [Edit(f"{folder}/bug-{document.phase}-{number}.md", "file-bug", arguments)]


def _imported_phase(row: Requirement) -> str | None:
    """Return the phase's own id, for a row that `import` named such as M1-phase-03."""
    found = re.fullmatch(rf"(M\d+)-phase-({phases.ID})", row.id)
    if found and found[1] == row.milestone.name:
        return found[2]
    return None


def _milestone_folder(trunk: Trunk, row: Requirement) -> str:
    """Return the folder that the row's milestone has, else the one that it should get."""
    name = slug(row.milestone.name or "unscheduled")
    number = phases.milestone_number(name)
    for path, _ in trunk.objects.files(trunk.commit, phases.ROOT):
        folder, slash, _ = path.removeprefix(f"{phases.ROOT}/").partition("/")
        has_the_number = number is not None and phases.milestone_number(folder) == number
        has_the_name = folder == name or folder.startswith(f"{name}-")
        if slash and (has_the_number or has_the_name):
            return f"{phases.ROOT}/{folder}"
    return f"{phases.ROOT}/{name}"


def path_for(trunk: Trunk, row: Requirement) -> str:
    """Return the row's file, or where its phase document is to be drafted."""
    if row.file:
        return row.file
    folder = _milestone_folder(trunk, row)
    phase = _imported_phase(row)
    if not phase:
        return f"{folder}/{phases.file_name(row.id, '')}"
    readme = f"{folder}/README.md"
    for listed in phases.table(trunk.read(readme), readme):
        if listed.id == phase and listed.file.startswith(f"phase-{phase}-"):
            return f"{folder}/{listed.file}"
    return f"{folder}/{phases.file_name(phase, row.text)}"


def skeleton(trunk: Trunk, row: Requirement) -> str:
    """Return the outline of a phase document, for the architect to fill in."""
    needs = trunk.rows.dependencies(row.id) if row.id in trunk.rows else ()
    return trunk.render(
        "files/phase.md.j2",
        phase=slug(_imported_phase(row) or row.id),
        id=inert(row.id),
        title=inert(row.text or row.id, 100),
        text=inert(row.text),
        target=inert(row.target),
        milestone=inert(row.milestone.name),
        depends=inert(", ".join(name.removeprefix(f"{row.milestone}-") for name in needs)),
        test=inert("::".join(filter(None, (row.test_module, row.test_function)))),
    )
