"""The one place that starts git."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from looptk.errors import LooptkError

# A hook inherits these from the git that called it, and they would redirect every child.
_LOCAL = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)
_PLAIN = {
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LANGUAGE": "en",
}
_QUIET = (
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "submodule.recurse=false",
    "-c",
    f"checkout.workers={max(os.cpu_count() or 1, 4)}",  # they wait for the disk, so more than the cores still gain
)


class GitError(LooptkError):
    pass


def scrubbed_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in _LOCAL}


def git_bytes(
    cwd: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    allow: tuple[int, ...] = (),
    as_user: bool = False,
) -> bytes:
    """Run git and return its output. Exit statuses in `allow` are no error.

    Plumbing runs without hooks and out of reach of the terminal's Ctrl-C, so a write is never cut short.
    `as_user` keeps both, for commands that may ask for a passphrase.
    """
    try:
        done = subprocess.run(
            ["git", *(() if as_user else _QUIET), *arguments],
            cwd=cwd,
            env={**scrubbed_environment(), **({} if as_user else _PLAIN), **(env or {})},
            input=stdin,
            capture_output=True,
            start_new_session=not as_user,
        )
    except FileNotFoundError as error:
        missing = (
            "git is not on PATH. Install it"
            if error.filename == "git"
            else f"{cwd} is gone. Go elsewhere"
        )
        raise GitError(f"{missing} and try again.") from None
    if done.returncode and done.returncode not in allow:
        verb = next(
            word for word in map(str, arguments) if not word.startswith("-") and "=" not in word
        )
        raise GitError(
            f"git {verb} failed: {(done.stderr or done.stdout).decode(errors='replace').strip()}"
        )
    return done.stdout


def git_session(cwd: Path, *arguments: str) -> "subprocess.Popen[bytes]":
    """Start plumbing that answers request after request. It ends by itself when this process does."""
    pipe, env = subprocess.PIPE, {**scrubbed_environment(), **_PLAIN}
    return subprocess.Popen(
        ["git", *_QUIET, *arguments],
        cwd=cwd,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def git(
    cwd: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    allow: tuple[int, ...] = (),
    as_user: bool = False,
) -> str:
    output = git_bytes(cwd, *arguments, stdin=stdin, env=env, allow=allow, as_user=as_user)
    return os.fsdecode(output).removesuffix("\n")


def split(output: str) -> list[str]:
    """The fields of a command's `-z` output."""
    return output.split("\0")[:-1]


def joined(fields: Iterable[str]) -> bytes:
    """Input for a command's `-z --stdin`."""
    return b"".join(os.fsencode(field) + b"\0" for field in fields)
