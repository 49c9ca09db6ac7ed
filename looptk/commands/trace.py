"""Traces each requirement to its test and to the commit that closed it."""

from dataclasses import dataclass
from typing import NamedTuple

from looptk.project.trunk_branch import TrunkBranch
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


class _Closing(NamedTuple):
    commit: str
    trailers: dict[str, str]


def traces(trunk: TrunkBranch, backlog: Backlog) -> list[Trace]:
    """Return a trace for each row, in the file's order."""
    closings = _closings(trunk)
    found = []
    for row in backlog:
        test = str(links.parse(row.test_module, row.test_function)) if row.test_module else ""
        if row.is_open:
            found.append(Trace(row, test, commit="", closed_by=""))
            continue
        commit, trailers = closings.get(one_line(row.id), _Closing("", {}))
        how = _closed_by(backlog, row, trailers)
        found.append(Trace(row, trailers.get("Verified-by", test), commit, how))
    return found


def _closed_by(backlog: Backlog, row: Requirement, trailers: dict[str, str]) -> str:
    if "Verified-by" in trailers:
        return "test"
    if "Closed-by" in trailers:
        return "review"
    method = backlog.table.cell(backlog.rows[row.id], "validation_method")
    if method.strip().lower() == "imported":
        return "import"
    return "no record"


def _closings(trunk: TrunkBranch) -> dict[str, _Closing]:
    """Return each id's newest closing commit."""
    history = trunk.repository.git(
        "log",
        "-z",
        "--no-show-signature",
        "--grep=^Requirement:",
        "--format=%H%n%(trailers:only,unfold)",
        trunk.ref,
        "--",
    )
    closings: dict[str, _Closing] = {}
    for record in history.split("\0"):
        commit, *lines = record.split("\n")
        for name, trailers in _by_requirement(lines).items():
            # A deployment names its requirement too, and comes after the work.
            if "Deployed" not in trailers:
                closings.setdefault(name, _Closing(commit, trailers))
    return closings


def _by_requirement(lines: list[str]) -> dict[str, dict[str, str]]:
    """Group a commit's trailers under the `Requirement:` that they follow."""
    groups: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for line in lines:
        key, _, value = line.partition(": ")
        if key == "Requirement":
            current = {}
            groups[value] = current
        current[key] = value
    return groups
