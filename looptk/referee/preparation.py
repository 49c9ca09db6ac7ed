"""Makes a checkout fit to run the project's commands in."""

import itertools
import os
import shlex
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from looptk.config import FILE, Config
from looptk.errors import FileError
from looptk.git.checkouts import CACHES, Checkout
from looptk.git.command import git, scrubbed_environment, split
from looptk.git.lending import apart_from_global_settings
from looptk.git.objects import Objects
from looptk.process.command import Command, shell
from looptk.process.supervisor import Ending, Supervisor
from looptk.referee.patterns import Patterns
from looptk.referee.runners.registry import RUNNERS
from looptk.text import clip, digest

_SHORTEST_SETUP_TIMEOUT = 1800
_LARGE_FOLDER = 200
FORGE_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "requirements-dev.txt",
    "uv.lock",
    "poetry.lock",
    "package.json",
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "go.mod",
    "Cargo.toml",
    "Cargo.lock",
    "Makefile",
    ".gitmodules",
)


class SetupFailed(FileError):
    """The `setup:` command failed."""


def recipe(config: Config, objects: Objects, commit: str) -> str:
    """Return a digest that changes whenever a checkout has to be prepared again."""
    if not config.setup:
        return digest(config.copy)
    folders = {".", *(os.path.normpath(suite.cwd) for suite in config.tests)}
    manifests = [os.path.normpath(f"{folder}/{name}") for folder in folders for name in _MANIFESTS]
    named = [os.path.normpath(word) for word in config.setup.split()]
    entries = [objects.entry(commit, path) for path in sorted(manifests) + named]
    files = [entry for entry in entries if entry and entry.is_file]
    return digest(config.setup, config.copy, files)


def prepare(
    checkout: Checkout,
    config: Config,
    home: Path,
    supervisor: Supervisor,
    around_setup: AbstractContextManager[None] | None = None,
) -> None:
    """Copy files into a new checkout and run `setup:` there. Raises SetupFailed."""
    copy_in(checkout.path, config, home)
    if config.setup:
        timeout = max(_SHORTEST_SETUP_TIMEOUT, *(suite.timeout for suite in config.tests))
        with around_setup or nullcontext():
            _run_setup(config.setup, checkout.path, _inherited(config), timeout, supervisor)
    if config.setup or config.copy:
        checkout.keep_untracked(copied_paths(config, home, whole_folders=True))


def _inherited(config: Config) -> dict[str, str]:
    """Return what the project's commands get of looptk's own environment."""
    withheld = FORGE_TOKENS if config.uses_a_forge else ()
    return {name: value for name, value in scrubbed_environment().items() if name not in withheld}


def _run_setup(
    line: str, checkout: Path, inherited: dict[str, str], timeout: float, supervisor: Supervisor
) -> None:
    # Not the project's environment from home: an install there would point it at this checkout.
    env = inherited | apart_from_global_settings(checkout)
    finished = supervisor.run(Command(shell(line), checkout, env, timeout))
    if finished.succeeded:
        return
    how = f"exited with {finished.status}"
    if finished.ending is Ending.TIMEOUT:
        how = "did not end in time"
    output = clip(finished.output.strip(), 1500)
    problem = f"`setup: {line}` {how} in a new checkout. Fix it.\n{output}"
    raise SetupFailed(FILE, None, problem.strip())


def copied_paths(config: Config, home: Path, whole_folders: bool = False) -> list[str]:
    """Return what `copy:` names in home, less the files that git tracks.

    With `whole_folders`, a folder in which git tracks nothing stands for its files, with a slash.
    """
    sources = []
    for name in config.copy:
        if (home / name).exists():
            sources.append(home / name)
        else:
            sources += home.glob(name)
    if not sources:
        return []
    options = ["--others", "-z", "--directory"] if whole_folders else ["--others", "-z"]
    relative = [os.path.relpath(source, home) for source in sources]
    return split(git(home, "ls-files", *options, "--", *relative))


def copied_files(config: Config, home: Path) -> list[str]:
    """Return the `copy:` files that a person writes: not those in a cache or in a large folder."""
    caches = Patterns(CACHES)
    found = []
    for path in copied_paths(config, home, whole_folders=True):
        if caches.match_file(path):
            continue
        if not path.endswith("/"):
            found.append(path)
            continue
        inside = list(itertools.islice((home / path).rglob("*"), _LARGE_FOLDER))
        if len(inside) < _LARGE_FOLDER:
            found += [os.path.relpath(file, home) for file in inside]
    return [path for path in found if (home / path).is_file()]


def copy_in(checkout: Path, config: Config, home: Path) -> None:
    """Copy what `copy:` names. A file that git tracks comes from the commit, never from home."""
    copy(copied_paths(config, home), home, checkout)


def copy(paths: Iterable[str], home: Path, checkout: Path) -> None:
    """Copy files of home to the same places in a checkout."""
    for path in paths:
        target = checkout / path
        if not path.endswith("/") and not target.is_symlink():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy2(home / path, target, follow_symlinks=False)


def environment(config: Config, checkout: Path, home: Path) -> dict[str, str]:
    """Return the environment for a command in a checkout. The first suite's tools come first."""
    env = _inherited(config)
    for suite in reversed(config.tests):
        env.update(RUNNERS.load(suite.runner).environment(suite, checkout, home, env))
    return env


def caches(config: Config) -> list[str]:
    """Return the patterns of every suite's build products."""
    return [pattern for suite in config.tests for pattern in RUNNERS.load(suite.runner).caches]


def with_homes_tools(line: str, cwd: Path, home_cwd: Path) -> str:
    """Point `.venv/bin/pytest` and the like, which only home has, at home's."""
    program, space, rest = line.strip().partition(" ")
    is_tool = "/bin/" in program or "/.bin/" in program
    if not is_tool or os.path.isabs(program):
        return line
    if (cwd / program).exists() or not (home_cwd / program).exists():
        return line
    in_home = os.path.normpath(home_cwd / program)
    return f"{shlex.quote(in_home)}{space}{rest}"
