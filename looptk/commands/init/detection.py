"""Guesses how a project runs its tests, from the files that it has."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from looptk.config import ADAPTERS, Suite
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
)
_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
}


@dataclass(frozen=True)
class Detected:
    suite: Suite
    how: str
    setup: str | None = None


def suites(root: Path, home: Path) -> list[Detected]:
    """`root` is where the person works; `home` is where trunk is checked out, which may be elsewhere."""
    found = []
    if (root / "go.mod").is_file():
        found.append(Detected(Suite("go", "go test ./..."), "go.mod"))
    if (root / "Cargo.toml").is_file():
        found.append(Detected(Suite("cargo", "cargo test --workspace"), "Cargo.toml"))
    if node := _node(root):
        found.append(node)
    has_python = any(any(root.glob(sign)) for sign in (*_PYTHON_SIGNS, "test*/**/test_*.py"))
    return [_python(root, home), *found] if has_python or not found else found


def _node(root: Path) -> Detected | None:
    kind, expanded = framework("npm test", root)
    if not kind:
        return None
    has_script = "\n" in expanded and "no test specified" not in expanded
    command = "npm test" if has_script else {"vitest": "vitest run", "jest": "jest"}[kind]
    setup = next((line for lock, line in _INSTALLS.items() if (root / lock).is_file()), None)
    if not setup and b'ependencies"' in (root / "package.json").read_bytes():
        setup = "npm install --no-package-lock"
    return Detected(Suite("node", command), "package.json", setup)


def _python(root: Path, home: Path) -> Detected:
    for name in ENVIRONMENTS:
        if (root / name / "pyvenv.cfg").exists():
            python = Path(name, "bin", "python") if root == home else root / name / "bin" / "python"
            return Detected(
                Suite(command=f"{shlex.quote(str(python))} -m pytest"), f"the environment in {name}"
            )
    if (root / "uv.lock").exists() and shutil.which("uv"):
        return Detected(
            Suite(command="uv run --frozen python -m pytest"), "uv.lock", "uv sync --frozen"
        )
    if (root / "poetry.lock").exists() and shutil.which("poetry"):
        return Detected(
            Suite(command="poetry run python -m pytest"), "poetry.lock", "poetry install"
        )
    python3 = "python" if shutil.which("python") else "python3"
    return Detected(Suite(command=f"{python3} -m pytest"), f"the {python3} on PATH")


def agent() -> str | None:
    return next((name for name in ADAPTERS if shutil.which(name)), None)
