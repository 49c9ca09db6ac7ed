"""What every step needs, whether a person or the loop calls it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from looptk.config import FILE
from looptk.errors import LooptkError
from looptk.loop import bypass
from looptk.loop.project import Project
from looptk.loop.trunk import Trunk
from looptk.process.supervisor import Supervisor
from looptk.referee import verify
from looptk.referee.baselines import Baselines
from looptk.referee.bench import Bench, Order
from looptk.referee.results import Doubt, Examination, Result


@dataclass(frozen=True)
class Event:
    task: str
    """Empty for trunk, or for the run as a whole."""
    text: str
    stage: str | None = None
    """The stage that the task has entered; empty once it has left the last. None for mere news."""


class Session:
    def __init__(
        self, project: Project, observe: Callable[[Event], None], cancel: threading.Event | None = None
    ) -> None:
        self.project = project
        self.observe = observe
        self.cancel = cancel or threading.Event()
        self.objects = project.repository.objects
        self.baselines = Baselines(project.runtime / "baselines")
        self.bench = Bench(
            project.repository, project.home, project.folder / "gates", project.runtime / "locks", project.locked
        )
        self._trunk: Trunk | None = None
        self.watching: dict[str, str] = {}
        self.flaky: dict[str, Result] = {}
        """Tests seen to fail and then pass, which the next landing records."""
        self._baselining = threading.Lock()

    def trunk(self) -> Trunk:
        """Trunk as it is now, less anything that an agent has put there."""
        while not self._trunk or self._trunk.commit != self.project.tip():
            tip = self.project.tip()
            bypass.undo(self.project, dict(self.watching))
            self._trunk = Trunk(self.project, tip)
        return self._trunk

    def supervisor(self, log: str) -> Supervisor:
        return Supervisor(self.cancel, self.project.runtime / "logs" / f"{log}.log")

    def examine(self, order: Order) -> Examination:
        return self.bench.examine(order, self.supervisor("_gate"))

    def examine_trunk(self, order: Order) -> Examination:
        """Like `examine`, but on trunk a command that is missing or hangs is a mistake in the set-up."""
        seen = self.examine(order)
        for trouble in seen.troubles:
            if trouble.doubt in _SET_UP:
                problem, _, output = trouble.text.partition("\n")
                where = self._where(_SET_UP[trouble.doubt][0])
                raise LooptkError(
                    f"{where}: on trunk, {problem.rstrip('.')}. {_SET_UP[trouble.doubt][1]}\n{output}".strip()
                )
        return seen

    def rerun(self, order: Order, first: Examination, failures: list[Result]) -> Examination:
        """Give failing tests one more chance. The whole suite runs, since a failure may depend on the tests before it."""
        if first.troubles or not any(result.name and result in first.results for result in failures):
            return first
        seen, flaky = verify.with_rerun(first, self.examine(replace(order, gates=False)), failures)
        self.flaky.update((result.id, result) for result in flaky)
        return seen

    def _where(self, key: str) -> str:
        lines = (self.trunk().read(FILE) or b"").decode(errors="replace").splitlines()
        start = next((n for n, line in enumerate(lines) if line.strip(" {\"'").startswith("tests")), None)
        if start is None:
            return FILE
        return f"{FILE}:{next((n for n in range(start, len(lines)) if key in lines[n]), start) + 1}"

    def baseline(self, trunk: Trunk, afresh: bool = False) -> Examination:
        """The whole suite and the gates on trunk, from the cache unless that would call trunk red."""
        with self._baselining:
            if not afresh:
                if seen := self.baselines.witnessed(trunk.code):
                    return seen
                if (seen := self.baselines.recalled(trunk.code)) and not trunk.bar().faults(seen):
                    return seen
            self.observe(Event("", f"testing {self.project.trunk}", "baseline"))
            try:
                seen = self.examine_trunk(Order(trunk.commit, trunk.config))
                seen = self.rerun(Order(trunk.commit, trunk.config), seen, trunk.bar().unexpected(seen))
            finally:
                self.observe(Event("", "", ""))
            self.baselines.store(trunk.code, seen)
            return seen


_SET_UP = {
    Doubt.NO_COMMAND: ("command", "Set `tests.command` to what runs your suite, and commit it."),
    Doubt.TIMEOUT: ("timeout", "Mend the test that hangs, or raise `tests.timeout`."),
    Doubt.WRONG_CODE: ("command", "Commit that file, or uninstall the copy that hides the repository's own."),
}
