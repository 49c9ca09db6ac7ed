"""Agent programs, one a file, each with an ADAPTER that follows `protocol.Adapter`."""

from importlib import import_module
from typing import cast

from looptk.agents.protocol import Adapter


def named(use: str | None) -> Adapter:
    """The adapter for a `use:` setting, or with none, the one for `command:`."""
    return cast(Adapter, import_module(f"{__name__}.{use or 'command'}").ADAPTER)
