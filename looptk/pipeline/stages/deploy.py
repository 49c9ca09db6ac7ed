"""After landing: deploy, check it live, and only then call the row complete."""

import contextlib
import os
import re
import shlex
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from looptk import masking
from looptk.errors import Cancelled
from looptk.process.command import Command, shell
from looptk.process.supervisor import Ending, Supervisor
from looptk.project.stops import Reason, Stuck
from looptk.referee import linked_tests, preparation
from looptk.referee.pool import DEPLOYS
from looptk.state import files
from looptk.task.task import Task, Withdrawn
from looptk.text import printable
from looptk.trunk import closing, messages, move, push
from looptk.trunk.view import Trunk

_HARMLESS_NAME = (
    r"PATH|(?:OLD)?PWD|HOME|SHELL|USER|LOGNAME|LANG|LC_\w+|TERM\w*|TMPDIR|HOSTNAME"
    r"|PYTHONPATH|VIRTUAL_ENV|LOOPTK_(?:TASK|COMMIT)|_"
)
_OUTPUT_READ = 64 << 10
_LINES_KEPT = 15
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 15


def deploy(task: Task, landing: str | None = None) -> str:
    """Deploy trunk and close the row. Returns the commit that records the evidence.

    `landing` is the task's commit, if that has only just landed.
    """
    project = task.project
    with _one_at_a_time(project.runtime / push.DEPLOY_LOCK, task.session.cancel):
        trunk = task.trunk()
        _require_in_force(task, trunk, landing or trunk.commit)
        if trunk.config.push:
            push.now(project, task.supervisor)
        with task.scratch_checkout(trunk.commit, DEPLOYS) as checkout:
            env = preparation.environment(trunk.config, checkout.path, project.home.path)
            env.update(LOOPTK_TASK=task.id, LOOPTK_COMMIT=trunk.commit)
            transcript = _Transcript(task.supervisor, checkout.path, env)
            _bring_live(task, trunk, transcript)
        return _complete(task, trunk, str(transcript))


@contextlib.contextmanager
def _one_at_a_time(lock_file: Path, cancel: threading.Event) -> Iterator[None]:
    lock = files.file_lock(lock_file)
    while True:
        with contextlib.suppress(Timeout):
            lock.acquire(timeout=0.2)
            break
        if cancel.is_set():
            raise Cancelled
    try:
        yield
    finally:
        lock.release()


class _Transcript:
    """Runs commands, and keeps the end of each one's latest output, with secrets masked."""

    def __init__(self, supervisor: Supervisor, cwd: Path, env: dict[str, str]) -> None:
        self._supervisor = supervisor
        self._cwd = cwd
        self._env = env
        self._entries: dict[str, str] = {}

    def run(self, line: str, seconds: float) -> bool:
        """Return whether the command succeeded."""
        # A service that the command starts lives on, so it writes to a file and not to a pipe.
        with tempfile.NamedTemporaryFile(prefix="looptk-deploy-") as file:
            argv = shell(f"exec >> {shlex.quote(file.name)} 2>&1\n{line}")
            command = Command(argv, self._cwd, self._env, seconds, linger=True)
            finished = self._supervisor.run(command)
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _OUTPUT_READ, 0))
            output = printable(file.read().decode(errors="replace")).rstrip()
        if finished.ending is Ending.TIMEOUT:
            output += "\n(did not end in time)"
        else:
            output += f"\n(exit status {finished.status})"
        output = self._supervisor.mask().text(output)
        tail = masked(output, self._env).strip().splitlines()[-_LINES_KEPT:]
        lines = [f"$ {masked(line, self._env)}", *(each[:200] for each in tail), ""]
        self._entries.pop(line, None)
        self._entries[line] = "\n".join(lines)
        return finished.succeeded

    def __str__(self) -> str:
        return "\n".join(self._entries.values())


def _bring_live(task: Task, trunk: Trunk, transcript: _Transcript) -> None:
    """Run the deploy command, and then the live check until it passes. Raises Stuck."""
    settings = trunk.config.deploy
    assert settings.command and settings.verify
    # After a kill the command runs again, since a health check also passes for the old version.
    task.say(f"deploying {trunk.commit[:8]}", "deploy")
    if not transcript.run(settings.command, settings.timeout):
        raise _failed(task, "its deployment failed", transcript)

    task.say("checking it live", "deploy")
    deadline = time.monotonic() + settings.timeout
    pause = _FIRST_PAUSE
    while not transcript.run(settings.verify, max(deadline - time.monotonic(), 1)):
        left = deadline - time.monotonic()
        if left <= 0:
            what = f"its live check did not pass within {settings.timeout:g} s"
            raise _failed(task, what, transcript)
        if task.session.cancel.wait(min(pause, left)):
            raise Cancelled
        pause = min(2 * pause, _LONGEST_PAUSE)


def masked(text: str, env: dict[str, str]) -> str:
    """Hide the environment's values: long ones always, short ones if they look like secrets."""
    names_by_secret = {}
    for name, value in env.items():
        if re.fullmatch(_HARMLESS_NAME, name):
            continue
        looks_secret = re.search(masking.SECRET_NAME, name) or "@" in value
        shortest = 4 if looks_secret else 16
        for part in [*value.splitlines(), *re.findall(masking.PASSWORD_IN_A_URL, value)]:
            if len(part.strip()) >= shortest:
                names_by_secret[part.strip()] = name
    for secret in sorted(names_by_secret, key=len, reverse=True):
        text = text.replace(secret, f"[${names_by_secret[secret]}]")
    return text


def _failed(task: Task, what: str, transcript: _Transcript) -> Stuck:
    why = f"{task.id} has landed, and {what}"
    return Stuck(Reason.BLOCKER, why, "Fix the deployment", str(transcript))


def _require_in_force(task: Task, trunk: Trunk, commit: str) -> None:
    """Let the task go if a person has taken its work, which `commit` had, off trunk."""
    if not task.objects.contains(trunk.commit, commit):
        raise Withdrawn(f"{trunk.name} was rewritten before {task.id} was seen live")
    if task.id in trunk.reverted_since(commit):
        raise Withdrawn(f"{task.id} was reverted before it was seen live")


def _require_still_passing(task: Task, deployed: Trunk) -> None:
    """A person can also undo the work by an ordinary commit, which only its test shows."""
    trunk = task.trunk()
    link = task.link(trunk)
    if not link or trunk.code == deployed.code:
        return
    if not linked_tests.still_pass(link, trunk.config, task.session.suites.baseline(trunk)):
        raise Withdrawn(f"{link} no longer passes on {trunk.name}")


def _complete(task: Task, deployed: Trunk, evidence: str) -> str:
    project = task.project
    with task.session.turn.taken():
        _require_still_passing(task, deployed)
        with project.lock.writing():
            trunk = task.trunk()
            _require_in_force(task, trunk, deployed.commit)
            row = task.row(trunk)
            trailers = [("Requirement", task.id), ("Deployed", deployed.commit)]
            message = messages.compose(f"Complete {task.id}: it is live", trailers, quoted=evidence)
            how = {row: f"Deployed as {deployed.commit[:12]}, and checked live."}
            planned = closing.commit(project, trunk, message, how, reviewed=not trunk.link(row))
            (commit,) = move.advance(project, trunk.commit, [replace(planned, always=True)])
    assert commit
    return commit
