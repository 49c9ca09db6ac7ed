"""Service files that keep the daemon running."""

import os
from pathlib import Path

from looptk.resources import render
from looptk.text import digest

KINDS = ("systemd", "launchd")


def unit(kind: str, home: Path, python: Path) -> str:
    def quoted(text: object) -> str:
        """As systemd reads one word."""
        return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

    values = {"home": str(home), "python": str(python), "path": os.environ.get("PATH", os.defpath)}
    return render(f"services/{kind}.j2", name=digest(str(home))[:8], quoted=quoted, **values)
