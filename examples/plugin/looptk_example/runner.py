"""A runner for which each `checks/NAME.sh` is one test, which passes if it exits with 0."""

import shlex
from collections.abc import Callable

from looptk.plugins import CaseOutcome, CaseResult, Protected, Runner, Suite, SuiteResult, Trial


class Scripts(Runner):
    command = "sh"

    def protected(self, suite: Suite, read: Callable[[str], bytes | None]) -> Protected:
        return Protected(tests=("checks/",))

    def reads(self, path: str) -> bool:
        return path.endswith(".sh")

    def run(self, trial: Trial) -> SuiteResult:
        results = []
        for script in sorted(trial.cwd.glob("checks/*.sh")):
            finished = trial.shell(f"{trial.command} {shlex.quote(str(script))}")
            outcome = CaseOutcome.PASSED if finished.succeeded else CaseOutcome.FAILED
            file = script.relative_to(trial.checkout.resolve()).as_posix()
            results.append(CaseResult(file, script.stem, outcome, finished.output))
        return SuiteResult(tuple(results))
