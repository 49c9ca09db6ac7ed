"""The runners that `tests.runner` can name."""

from looptk.referee.runners.protocol import Runner
from looptk.registry import Registry

RUNNERS = Registry[Runner](
    "runner",
    Runner,
    {
        "pytest": "looptk.referee.runners.pytest:RUNNER",
        "go": "looptk.referee.runners.go:RUNNER",
        "cargo": "looptk.referee.runners.cargo:RUNNER",
        "node": "looptk.referee.runners.node:RUNNER",
        "junit": "looptk.referee.runners.junit:RUNNER",
    },
)
