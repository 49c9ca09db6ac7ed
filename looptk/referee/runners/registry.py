"""The runners that `tests.runner` can name."""

from looptk.config import Suite
from looptk.referee.runners.protocol import Runner
from looptk.registry import Registry

RUNNERS = Registry[Runner](
    "runner",
    Runner,
    {
        "pytest": "looptk.referee.runners.pytest:RUNNER",
        "unittest": "looptk.referee.runners.unittest:RUNNER",
        "go": "looptk.referee.runners.go:RUNNER",
        "cargo": "looptk.referee.runners.cargo:RUNNER",
        "node": "looptk.referee.runners.node:RUNNER",
        "junit": "looptk.referee.runners.junit:RUNNER",
    },
)


def command_of(suite: Suite) -> str:
    """Return the line that runs a suite: its own, else its runner's."""
    return suite.command or RUNNERS.load(suite.runner).command
