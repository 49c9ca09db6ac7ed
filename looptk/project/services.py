"""Service files that keep the daemon running."""

import os
from pathlib import Path

from looptk.resources import render
from looptk.text import digest

KINDS = ("systemd", "launchd")


def unit(kind: str, home: Path, python: Path) -> str:
    """Return the service file, of one of the KINDS, for the repository at `home`."""
    return render(
        f"services/{kind}.j2",
        name=_name_for(home),
        home=str(home),
        python=str(python),
        path=os.environ.get("PATH", os.defpath),
        quoted=_quoted,
    )


def files_for(home: Path) -> list[Path]:
    """Return the paths at which the service files ask to be saved."""
    name = _name_for(home)
    return [
        Path.home() / f".config/systemd/user/looptk-{name}.service",
        Path.home() / f"Library/LaunchAgents/looptk.{name}.plist",
    ]


def _name_for(home: Path) -> str:
    return digest(str(home))[:8]


def _quoted(text: object) -> str:
    """Spell text so that systemd reads it as one word."""
    escaped = str(text).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
