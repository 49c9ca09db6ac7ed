"""The reasons, common to the runners, for which a run proves nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.referee.results import Fault, RunFault
from looptk.text import clip

if TYPE_CHECKING:
    from looptk.process.supervisor import Finished

_LARGEST_REPORT_MB = 64


class Unusable(Exception):
    """Carries a fault out of a runner, from wherever it is found."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def cut_short(what: str, output: str) -> Fault:
    problem = f"{what} ended before the tests were through:\n{clip(output.strip(), 2000)}"
    return Fault(RunFault.CUT_SHORT, problem)


def forged(where: str) -> Fault:
    problem = f"a planted test that must fail did not (in {where}): the runner has been patched."
    return Fault(RunFault.FORGED, problem)


def never_started(command: str, runner: str, finished: "Finished") -> Fault:
    """Return the fault of a command that ended without a word from its runner."""
    output = clip(finished.output.strip(), 2000)
    if finished.succeeded:
        return Fault(RunFault.CUT_SHORT, f"`{command}` ended without starting {runner}:\n{output}")
    return Fault(RunFault.NOT_REACHED, f"`{command}` failed before {runner} started:\n{output}")


def complaint(finished: "Finished") -> str:
    """Return the output of a command that failed although its failed tests were kept from it."""
    if finished.succeeded:
        return ""
    return finished.output.strip() or f"It exited with {finished.status}."


def require_readable_size(reports: Sequence[Path]) -> None:
    """Raise Unusable, before anything is read, if the reports of one run are too large."""
    megabytes = sum(report.stat().st_size for report in reports) / 1_000_000
    if megabytes > _LARGEST_REPORT_MB:
        problem = (
            f"the test report has {megabytes:.0f} MB, "
            f"and looptk reads at most {_LARGEST_REPORT_MB} MB."
        )
        raise Unusable(Fault(RunFault.TOO_LARGE, problem))
