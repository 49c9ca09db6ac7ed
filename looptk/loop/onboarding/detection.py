"""Guesses how a project runs its tests, from the files that it has."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from looptk.config import Suite
from looptk.referee.runners.pytest import ENVIRONMENTS


@dataclass(frozen=True)
class Detected:
    suite: Suite
    how: str
    setup: str | None = None


def suites(root: Path, home: Path) -> list[Detected]:
    """`root` is where the person works; `home` is where trunk is checked out, which may be elsewhere."""
    return [_python(root, home)]


def _python(root: Path, home: Path) -> Detected:
    for name in ENVIRONMENTS:
        if (root / name / "pyvenv.cfg").exists():
            python = Path(name, "bin", "python") if root == home else root / name / "bin" / "python"
            return Detected(Suite(command=f"{shlex.quote(str(python))} -m pytest"), f"the environment in {name}")
    if (root / "uv.lock").exists() and shutil.which("uv"):
        return Detected(Suite(command="uv run --frozen python -m pytest"), "uv.lock", "uv sync --frozen")
    if (root / "poetry.lock").exists() and shutil.which("poetry"):
        return Detected(Suite(command="poetry run python -m pytest"), "poetry.lock", "poetry install")
    python3 = "python" if shutil.which("python") else "python3"
    return Detected(Suite(command=f"{python3} -m pytest"), f"the {python3} on PATH")
