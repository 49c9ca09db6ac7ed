"""Guesses how a project runs its tests, from the files that it has."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from looptk.agents.adapters.registry import ADAPTERS
from looptk.config import Suite
from looptk.referee.runners.node import framework
from looptk.referee.runners.pytest import ENVIRONMENTS

_PYTHON_SIGNS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
    "conftest.py",
    "test_*.py",
    "test*/**/test_*.py",
)
_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_WITHOUT_A_SCRIPT = {"vitest": "vitest run", "jest": "jest"}


@dataclass(frozen=True)
class Detected:
    suite: Suite
    how: str
    """What gave it away, in words for the user."""
    setup: str | None = None


def suites(root: Path, home: Path) -> list[Detected]:
    """Return the suites that the project seems to have, or pytest's if it shows none.

    `root` is where the person works. `home` is where trunk is checked out, which may be elsewhere.
    """
    found = []
    if (root / "go.mod").is_file():
        found.append(Detected(Suite("go", "go test ./..."), "go.mod"))
    if (root / "Cargo.toml").is_file():
        found.append(Detected(Suite("cargo", "cargo test --workspace"), "Cargo.toml"))
    node = _node(root)
    if node:
        found.append(node)
    has_python = any(any(root.glob(sign)) for sign in _PYTHON_SIGNS)
    if has_python or not found:
        found.insert(0, _python(root, home))
    return found


def _node(root: Path) -> Detected | None:
    kind, expanded = framework("npm test", root)
    if not kind:
        return None
    # `npm init` writes a script that only says there are no tests.
    has_script = "\n" in expanded and "no test specified" not in expanded
    command = "npm test" if has_script else _WITHOUT_A_SCRIPT[kind]
    return Detected(Suite("node", command), "package.json", _node_setup(root))


def _node_setup(root: Path) -> str | None:
    """Return the command that installs the package's dependencies, if it has any."""
    for lock_file, command in _INSTALLS.items():
        if (root / lock_file).is_file():
            return command
    # This ends the names of devDependencies and the like too.
    if b'dependencies"' in (root / "package.json").read_bytes().lower():
        return "npm install --no-package-lock"
    return None


def _python(root: Path, home: Path) -> Detected:
    for name in ENVIRONMENTS:
        if (root / name / "pyvenv.cfg").exists():
            python = Path(name, "bin", "python")
            if root != home:
                python = root / python
            return Detected(_pytest(shlex.quote(str(python))), f"the environment in {name}")
    if (root / "uv.lock").exists() and shutil.which("uv"):
        return Detected(_pytest("uv run --frozen python"), "uv.lock", "uv sync --frozen")
    if (root / "poetry.lock").exists() and shutil.which("poetry"):
        return Detected(_pytest("poetry run python"), "poetry.lock", "poetry install")
    program = "python" if shutil.which("python") else "python3"
    return Detected(_pytest(program), f"the {program} on PATH")


def _pytest(python: str) -> Suite:
    return Suite(command=f"{python} -m pytest")


def agent() -> str | None:
    """Return the first agent that looptk has an adapter for and that is on PATH."""
    for name in ADAPTERS.built_in:
        if shutil.which(name):
            return name
    return None
