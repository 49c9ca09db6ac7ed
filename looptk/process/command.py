"""What is to be run, and within which limits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]
    timeout: float
    stdin: bytes = b""
    idle_timeout: float | None = None
    changed: Callable[[], bool] = lambda: False
    """With an idle timeout, asked every few seconds whether the command has changed any file."""
    linger: bool = False
    """What it leaves running when it ends by itself, such as a service, is left alone."""
    has_answered: Callable[[], bool] = lambda: False
    """With an idle timeout: once this is true, a few idle seconds are enough."""
    winds_down: bool = False
    """When it is stopped, it is asked before the processes that it started are."""


def shell(line: str) -> tuple[str, ...]:
    """Return the argv that runs a line of shell."""
    return ("/bin/sh", "-c", line)
