"""Python's own runner, for a project that has no pytest. Its tests are named as pytest's are."""

from looptk.referee.results import SuiteResult
from looptk.referee.runners.protocol import Runner, Trial
from looptk.referee.runners.pytest import Pytest, run_probed


class Unittest(Pytest):
    command = "python -m unittest"

    def run(self, trial: Trial) -> SuiteResult:
        # unittest has no plugins, but Python imports this module as it starts.
        modules = {"sitecustomize": "unittest_probe.py"}
        return run_probed(trial, "unittest", modules, {"LOOPTK_UNITTEST": "1"})


RUNNER: Runner = Unittest()
