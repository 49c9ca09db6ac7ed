"""`import`: adds rows from rexyMCP's milestone folders and from Markdown checklists."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from looptk.commands.followups import require_person
from looptk.commands.import_sources import Row, Sources
from looptk.project.project import Project
from looptk.state import backlog, files, phases
from looptk.state.backlog import Backlog
from looptk.state.requirements import Status


def run(project: Project, paths: Sequence[Path]) -> dict[str, Any]:
    """Add the new rows to the working CSV. One that is there only gains a document it lacked."""
    require_person("import")
    file = project.places.requirements
    home = project.home.require_checked_out().resolve()
    with project.lock.writing():
        known = Backlog(project.home.read(file) or backlog.NO_ROWS, file)
        sources = Sources(home, known)
        for path in dict.fromkeys(path.resolve() for path in paths or [home / phases.ROOT]):
            sources.read(path)

        new = []
        linked = {}
        for name, row in sources.rows.items():
            if name not in known:
                new.append(_with_known_dependencies(row, sources, known))
                continue
            _compare_status(row, sources, known)
            if row.get("requirement_file") and not known[name].file:
                linked[name] = {"requirement_file": row["requirement_file"]}
        if new:
            files.update(home / file, lambda data: backlog.add_rows(data, file, new))
        if linked:
            files.update(home / file, lambda data: data and backlog.set_cells(data, file, linked))
    return {
        "file": file,
        "added": [row["req_id"] for row in new],
        "existing": [name for name in sources.rows if name in known],
        "linked": list(linked),
        "skipped": sources.skipped,
        "mismatches": sources.mismatches,
    }


def _compare_status(row: Row, sources: Sources, known: Backlog) -> None:
    """Note a row that is finished in one place and open in the other."""
    ours = known[row["req_id"]]
    is_open_in_its_source = row["status"] != Status.COMPLETE
    if ours.is_open != is_open_in_its_source:
        sources.mismatches.append(
            f"{ours.id} is {ours.status} in the CSV and {row['status']} in its source. "
            "The CSV counts."
        )


def _with_known_dependencies(row: Row, sources: Sources, known: Backlog) -> Row:
    """Return the row less any dependency that has no row, which would block it for ever."""
    name = row["req_id"]
    kept = []
    for other in row.get("dependencies", "").split("|"):
        if not other or other == name:
            continue
        if other in sources.rows or other in known:
            kept.append(other)
        else:
            sources.mismatches.append(
                f"{name} depends on {other}, which has no row. The dependency was left out."
            )
    return {**row, "dependencies": "|".join(kept)}
