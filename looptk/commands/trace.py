"""Traces each requirement to its test and to the commit that closed it."""

from dataclasses import dataclass

from looptk.project.project import Project
from looptk.referee import links
from looptk.state.backlog import Backlog
from looptk.state.requirements import Requirement
from looptk.text import one_line


@dataclass(frozen=True)
class Trace:
    row: Requirement
    test: str
    commit: str
    closed_by: str
    """`test`, `review`, `import` or `no record`; empty while the row is open."""


def _closings(project: Project) -> dict[str, tuple[str, dict[str, str]]]:
    """Each id's newest closing commit, with the trailers that follow its `Requirement:`."""
    options = (
        "-z",
        "--no-show-signature",
        "--grep=^Requirement:",
        "--format=%H%n%(trailers:only,unfold)",
    )
    closings: dict[str, tuple[str, dict[str, str]]] = {}
    for record in project.repository.git("log", *options, project.trunk_ref, "--").split("\0"):
        commit, *lines = record.split("\n")
        named: dict[str, dict[str, str]] = {}
        facts: dict[str, str] = {}
        for key, _, value in (line.partition(": ") for line in lines):
            if key == "Requirement":
                facts = named[value] = {}
            facts[key] = value
        for name, facts in named.items():
            # A deployment names its requirement too, and comes after the work.
            if "Deployed" not in facts:
                closings.setdefault(name, (commit, facts))
    return closings


def traces(project: Project, backlog: Backlog) -> list[Trace]:
    closings, found = _closings(project), []
    for row in backlog:
        commit, facts = ("", {}) if row.is_open else closings.get(one_line(row.id), ("", {}))
        if row.is_open:
            how = ""
        elif "Verified-by" in facts:
            how = "test"
        elif "Closed-by" in facts:
            how = "review"
        else:
            method = backlog.table.cell(backlog.rows[row.id], "validation_method")
            how = "import" if method.strip().lower() == "imported" else "no record"
        linked = str(links.parse(row.test_module, row.test_function)) if row.test_module else ""
        found.append(Trace(row, facts.get("Verified-by", linked), commit, how))
    return found
