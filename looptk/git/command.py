"""The one place that starts git."""

import os
import re
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from looptk import log
from looptk.errors import LooptkError

# A hook inherits these from the git that called it, and they would redirect every child.
_LOCAL_VARIABLES = (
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
_PLUMBING_VARIABLES = {
    "GIT_DEFAULT_REF_FORMAT": "files",  # pygit2 cannot read a reftable
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LANGUAGE": "en",
}
# They wait for the disk, so more workers than cores still gain.
_CHECKOUT_WORKERS = max(os.cpu_count() or 1, 4)
_PLUMBING_OPTIONS = (
    "-c",
    "core.hooksPath=/dev/null",
    # That does not silence the hooks which the configuration defines.
    "-c",
    "hook.reference-transaction.enabled=false",
    "-c",
    "hook.post-index-change.enabled=false",
    "-c",
    "hook.post-checkout.enabled=false",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "submodule.recurse=false",
    # The person's `git gc` locks every ref for a moment.
    "-c",
    "core.filesRefLockTimeout=2000",
    "-c",
    "core.packedRefsTimeout=5000",
    "-c",
    f"checkout.workers={_CHECKOUT_WORKERS}",
)


class GitError(LooptkError):
    """git failed, or could not be started."""


def scrubbed_environment() -> dict[str, str]:
    """Return this process's environment, less what would point git at another repository."""
    return {key: value for key, value in os.environ.items() if key not in _LOCAL_VARIABLES}


def git_bytes(
    cwd: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    allow: tuple[int, ...] = (),
    as_user: bool = False,
) -> bytes:
    """Run git and return its output. Exit statuses in `allow` are no error.

    Plumbing runs without hooks and out of reach of the terminal's Ctrl-C, so a write is never cut
    short. `as_user` keeps both, for commands that may ask for a passphrase.
    """
    environment = scrubbed_environment()
    if as_user:
        argv = ["git", *arguments]
    else:
        argv = ["git", *_PLUMBING_OPTIONS, *arguments]
        environment.update(_PLUMBING_VARIABLES)
    if env:
        environment.update(env)

    try:
        done: subprocess.CompletedProcess[bytes] = log.run(
            argv,
            shown=["git", *arguments],
            cwd=cwd,
            env=environment,
            input=stdin,
            capture_output=True,
            start_new_session=not as_user,
        )
    except FileNotFoundError as error:
        if error.filename == "git":
            raise GitError("git is not on PATH. Install it and try again.") from None
        raise GitError(f"{cwd} is gone. Go elsewhere and try again.") from None

    if done.returncode != 0 and done.returncode not in allow:
        complaint = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise GitError(f"git {_verb(arguments)} failed: {complaint}")
    return done.stdout


def _verb(arguments: Sequence[str | Path]) -> str:
    """Return the first argument that is neither an option nor a setting."""
    words = map(str, arguments)
    return next(word for word in words if not word.startswith("-") and "=" not in word)


def git(
    cwd: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    allow: tuple[int, ...] = (),
    as_user: bool = False,
) -> str:
    """Run git as `git_bytes` does, and return its output as text without the last line end."""
    output = git_bytes(cwd, *arguments, stdin=stdin, env=env, allow=allow, as_user=as_user)
    return os.fsdecode(output).removesuffix("\n")


@cache
def version() -> tuple[int, ...]:
    """Return git's major and minor version."""
    numbers = re.findall(r"\d+", git(Path("/"), "version"))
    return tuple(int(number) for number in numbers[:2])


class Batch:
    """Plumbing that answers request after request. It ends by itself when this process does."""

    def __init__(self, cwd: Path, *arguments: str) -> None:
        self._shown = ["git", *arguments]
        self._cwd = cwd
        self._began = time.monotonic()
        self._process = subprocess.Popen(
            ["git", *_PLUMBING_OPTIONS, *arguments],
            cwd=cwd,
            env=scrubbed_environment() | _PLUMBING_VARIABLES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self.requests = self._process.stdin
        self.answers = self._process.stdout
        self._log("started")

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> None:
        self._process.wait()

    def close(self) -> None:
        if not self.is_running:
            self._log(self._process.returncode)
        self._process.kill()
        self._process.communicate()

    def _log(self, status: object) -> None:
        log.command(self._shown, self._cwd, time.monotonic() - self._began, status)


def split(output: str) -> list[str]:
    """Return the fields of a command's `-z` output."""
    return output.split("\0")[:-1]


def joined(fields: Iterable[str]) -> bytes:
    """Return input for a command's `-z --stdin`."""
    return b"".join(os.fsencode(field) + b"\0" for field in fields)
