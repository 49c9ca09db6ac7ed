"""Guesses a Python project's environment and its test runner."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from looptk.commands.init.guess import Guess
from looptk.config import Suite
from looptk.referee.runners.planting import files_under
from looptk.referee.runners.pytest import ENVIRONMENTS

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
_NOT_THE_PROJECTS = (*ENVIRONMENTS, "node_modules", "site-packages", "vendor", "target", "build")
_TEST_FILE = r"(?:test_.*|.*_test|tests?|conftest)\.py"
_SETTINGS = ("pytest.ini", "pytest.toml", "conftest.py", "tox.ini", *_MANIFESTS)


class _Environment(NamedTuple):
    python: str
    how: str
    setup: str | None = None


def has_a_manifest(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _MANIFESTS)


def is_one(folder: Path) -> bool:
    """Return whether most of the source files are Python's, or a manifest says so."""
    suffixes = [path.suffix for path in files_under(folder, *_NOT_THE_PROJECTS)]
    others = [each for each in suffixes if re.fullmatch(r"\.(?:[jt]s|c|cpp|java|rb|php|cs)", each)]
    return suffixes.count(".py") > len(others) or (has_a_manifest(folder) and not others)


def has_tests(folder: Path) -> bool:
    """Return whether it has Python tests, other than those of a project in a subfolder."""
    for path in _test_files(folder):
        top = folder / path.relative_to(folder).parts[0]
        if has_a_manifest(folder) or (top.name.startswith("test") and not has_a_manifest(top)):
            return True
    return False


def _test_files(folder: Path) -> Iterator[Path]:
    for path in files_under(folder, *_NOT_THE_PROJECTS):
        if re.fullmatch(_TEST_FILE, path.name):
            yield path


def guesses(folder: Path, root: Path, home: Path) -> list[Guess]:
    runners = _runners(folder)
    can_build = (folder / "setup.py").is_file()
    found = []
    for python, how, setup in _environments(folder, root, home):
        build = f"{python} setup.py -q build_ext --inplace" if can_build else None
        for runner, arguments in runners:
            found.append(Guess(Suite(runner, f"{python} {arguments}"), how, setup, build=build))
    return found


def _runners(folder: Path) -> list[tuple[str, str]]:
    """Return each runner that could be the project's, with the arguments for `python`."""
    pytest = ("pytest", "-m pytest")
    sources = [path.read_bytes() for path in _test_files(folder)]
    settings = [(folder / name).read_bytes() for name in _SETTINGS if (folder / name).is_file()]
    if any(b"pytest" in text for text in sources + settings) or (folder / "pytest.ini").exists():
        return [pytest]
    if (folder / "manage.py").is_file():
        return [("unittest", "manage.py test"), pytest]
    if not any(b"unittest" in text for text in sources):
        return [pytest]
    # Without an __init__.py, discovery does not look into a folder.
    for name in ("tests", "test"):
        if (folder / name).is_dir() and not (folder / name / "__init__.py").exists():
            return [pytest, ("unittest", f"-m unittest discover -s {name}")]
    return [pytest, ("unittest", "-m unittest")]


def _environments(folder: Path, root: Path, home: Path) -> list[_Environment]:
    found = []
    for place in (top / name for top in dict.fromkeys((folder, root)) for name in ENVIRONMENTS):
        if (place / "pyvenv.cfg").exists():
            python = str(place / "bin" / "python")
            if root == home:
                python = os.path.relpath(python, folder)
            found.append(_Environment(shlex.quote(python), f"the environment in {place.name}"))
    if (folder / "uv.lock").exists() and shutil.which("uv"):
        for more in ("", " --all-groups --all-extras"):
            python = "uv run --frozen --no-sync python"
            found.append(_Environment(python, "uv.lock", f"uv sync --frozen{more}"))
    if (folder / "poetry.lock").exists() and shutil.which("poetry"):
        for more in ("", " --all-groups --all-extras"):
            found.append(_Environment("poetry run python", "poetry.lock", f"poetry install{more}"))
    program = "python" if shutil.which("python") else "python3"
    return found or [_Environment(program, f"the {program} on PATH")]
