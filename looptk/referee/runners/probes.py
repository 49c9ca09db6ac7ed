"""Probes: looptk's code inside a runner's own process. They are in `hooks/probes/`.

A probe finds its orders beside it, and appends one JSON object a line to the report: `started`,
one for each case, and `finished`. It keeps failed tests from failing the command, so that the
steps after them run, and a red exit means something else.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from looptk.referee.results import Fault, Observed, RunFault
from looptk.referee.runners import faults
from looptk.referee.runners.protocol import Trial
from looptk.text import clip, listed

if TYPE_CHECKING:
    from looptk.process.supervisor import Finished

Event = dict[str, Any]


def folder_with_orders(trial: Trial, name: str = "probe", **more: object) -> Path:
    """Return the folder for a probe's files, with its orders written and no report yet."""
    folder = trial.scratch / name
    folder.mkdir(parents=True, exist_ok=True)
    _report_of(trial).unlink(missing_ok=True)
    orders = {
        "report": str(_report_of(trial)),
        "checkout": str(trial.checkout),
        "home": str(trial.home),
        "only": trial.only._asdict() if trial.only else None,
        "stop_at": trial.stop_at,
        **more,
    }
    (folder / "orders.json").write_text(json.dumps(orders))
    return folder


def _report_of(trial: Trial) -> Path:
    return trial.scratch / "report.jsonl"


def read(trial: Trial) -> "Report":
    """Return what the probes have written. A torn report counts as one that has no end."""
    file = _report_of(trial)
    if not file.exists():
        return Report([])
    faults.require_readable_size([file])
    try:
        return Report([json.loads(line) for line in file.read_bytes().splitlines()])
    except ValueError:
        return Report([{"started": True}])


@dataclass(frozen=True)
class Report:
    events: list[Event]

    def having(self, key: str) -> list[Event]:
        return [event for event in self.events if key in event]

    def fault(self, command: str, runner: str, finished: "Finished") -> Fault | None:
        """Return why the run proves nothing, or None if it can be trusted."""
        starts = self.having("started")
        ends = self.having("finished")
        if not starts:
            return faults.never_started(command, runner, finished)
        if len(starts) != len(ends) or not all(end["finished"] for end in ends):
            output = clip(finished.output.strip(), 2000)
            problem = f"the test run was ended before it was through:\n{output}"
            return Fault(RunFault.CUT_SHORT, problem)
        spared = self._gathered("spared")
        if spared:
            return faults.forged(listed(spared))
        foreign = self._gathered("foreign")
        if foreign:
            problem = (
                f"the tests imported {listed(foreign, 3)}, "
                "which is not the code of the commit under test."
            )
            return Fault(RunFault.WRONG_CODE, problem)
        return None

    @property
    def observed(self) -> Observed:
        opened = [(file, reader) for each in self.having("read") for file, reader in each["read"]]
        pythons = [str(each["python"]) for each in self.having("python")]
        return Observed(tuple(dict.fromkeys(opened)), "".join(pythons[:1]))

    def _gathered(self, key: str) -> list[str]:
        """Return the entries of a list that several processes may report, each entry once."""
        return list(dict.fromkeys(entry for event in self.having(key) for entry in event[key]))
