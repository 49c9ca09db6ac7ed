"""Test runners, one a file, each with a RUNNER that follows `protocol.Runner`."""

from looptk.referee.runners.protocol import Runner
from looptk.referee.runners.registry import RUNNERS


def named(name: str) -> Runner:
    return RUNNERS.load(name)
