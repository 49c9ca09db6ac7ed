"""Traces each requirement to its test and to the commit that closed it."""

from dataclasses import dataclass

from looptk.project.trunk_branch import TrunkBranch
from looptk.referee import links
from looptk.state.backlog import Backlog
from looptk.state.requirements import Requirement
from looptk.text import one_line
from looptk.trunk import landings


@dataclass(frozen=True)
class Trace:
    row: Requirement
    test: str
    commit: str
    closed_by: str
    """A proof, `import` or `no record`; empty while the row is open."""


def traces(trunk: TrunkBranch, backlog: Backlog) -> list[Trace]:
    """Return a trace for each row, in the file's order."""
    closings = landings.newest(trunk)
    found = []
    for row in backlog:
        test = str(links.parse(row.test_module, row.test_function)) if row.test_module else ""
        if row.is_open:
            found.append(Trace(row, test, commit="", closed_by=""))
            continue
        landing = closings.get(one_line(row.id))
        if landing and landing.proof:
            found.append(Trace(row, landing.test or test, landing.commit, landing.proof))
        else:
            commit = landing.commit if landing else ""
            found.append(Trace(row, test, commit, _without_proof(backlog, row)))
    return found


def _without_proof(backlog: Backlog, row: Requirement) -> str:
    method = backlog.table.cell(backlog.rows[row.id], "validation_method")
    if method.strip().lower() == "imported":
        return "import"
    return "no record"
