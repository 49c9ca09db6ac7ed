"""Makes a checkout fit to run the project's commands in."""

import os
import shlex
import shutil
from pathlib import Path

from looptk.config import FILE, Config
from looptk.errors import FileError
from looptk.git.checkouts import Checkout
from looptk.git.command import scrubbed_environment
from looptk.git.objects import Objects
from looptk.process.supervisor import Command, Ending, Supervisor, shell
from looptk.referee import runners
from looptk.text import clip, digest

_MANIFESTS = (
    *(
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "requirements-dev.txt",
        "uv.lock",
        "poetry.lock",
    ),
    *(
        "package.json",
        "package-lock.json",
        "yarn.lock",
        "pnpm-lock.yaml",
        "go.mod",
        "Cargo.toml",
        "Cargo.lock",
    ),
    *("Makefile", ".gitmodules"),
)


class SetupFailed(FileError):
    pass


def recipe(config: Config, objects: Objects, commit: str) -> str:
    """Changes when a checkout has to be prepared again."""
    if not config.setup:
        return digest(config.copy)
    folders = {os.path.normpath(suite.cwd) for suite in config.tests} | {"."}
    paths = sorted(
        os.path.normpath(f"{folder}/{name}") for folder in folders for name in _MANIFESTS
    )
    named = [os.path.normpath(word) for word in config.setup.split()]
    files = [
        entry for path in paths + named if (entry := objects.entry(commit, path)) and entry.is_file
    ]
    return digest(config.setup, config.copy, files)


def prepare(checkout: Checkout, config: Config, home: Path, supervisor: Supervisor) -> None:
    copy_in(checkout.path, config, home)
    if config.setup:
        timeout = max(suite.timeout for suite in config.tests)
        # Not the project's environment from home: an install there would point it at this checkout.
        command = Command(
            shell(config.setup), checkout.path, scrubbed_environment(), max(timeout, 1800)
        )
        finished = supervisor.run(command)
        if not finished.succeeded:
            how = (
                "did not end in time"
                if finished.ending is Ending.TIMEOUT
                else f"exited with {finished.status}"
            )
            output = clip(finished.output.strip(), 1500)
            raise SetupFailed(
                FILE,
                None,
                f"`setup: {config.setup}` {how} in a new checkout. Mend it.\n{output}".strip(),
            )
    if config.setup or config.copy:
        checkout.keep_untracked()


def copy_in(checkout: Path, config: Config, home: Path) -> None:
    """Copy what `copy:` names. A file that git tracks comes from the commit, never from home."""
    sources = [
        found
        for name in config.copy
        for found in ([home / name] if (home / name).exists() else home.glob(name))
    ]
    if not sources:
        return
    from looptk.git.command import git, split

    relative = [os.path.relpath(source, home) for source in sources]
    for path in split(git(home, "ls-files", "--others", "-z", "--", *relative)):
        target = checkout / path
        if not path.endswith("/") and not target.is_symlink():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy2(home / path, target, follow_symlinks=False)


def environment(config: Config, checkout: Path, home: Path) -> dict[str, str]:
    env = scrubbed_environment()
    for suite in reversed(config.tests):
        env.update(runners.named(suite.runner).environment(suite, checkout, home, env))
    return env


def caches(config: Config) -> list[str]:
    return [pattern for suite in config.tests for pattern in runners.named(suite.runner).caches]


def with_homes_tools(line: str, cwd: Path, home_cwd: Path) -> str:
    """Point `.venv/bin/pytest` and the like, which only home has, at home's."""
    program, space, rest = line.strip().partition(" ")
    is_tool = "/bin/" in program or "/.bin/" in program
    if (
        is_tool
        and not os.path.isabs(program)
        and not (cwd / program).exists()
        and (home_cwd / program).exists()
    ):
        return f"{shlex.quote(os.path.normpath(home_cwd / program))}{space}{rest}"
    return line
