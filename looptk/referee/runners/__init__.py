"""Test runners, one a file. Each module has the attributes of `protocol.Runner`."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from looptk.referee.runners.protocol import Runner

_MODULES = {"pytest": "pytest", "go": "go", "cargo": "cargo", "node": "node", "junit": "junit"}


def named(name: str) -> "Runner":
    return cast("Runner", import_module(f"{__name__}.{_MODULES[name]}").RUNNER)
