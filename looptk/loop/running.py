"""One run at a time. Whether it is alive is an OS lock that dies with it, never a pid or a timeout."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from filelock import Timeout

from looptk.errors import Refusal
from looptk.loop.project import Project
from looptk.state import claims, files


@dataclass(frozen=True)
class Run:
    id: str = ""
    kind: str = "run"
    pid: int = 0
    since: str = ""

    def __str__(self) -> str:
        return f"looptk {self.kind}" + (
            f" (pid {self.pid}, since {self.since[:16].replace('T', ' ')} UTC)" if self.pid else ""
        )


def _described(project: Project) -> Run:
    try:
        return Run(**json.loads((project.runtime / "run.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return Run()


def current(project: Project) -> Run | None:
    if not (project.runtime / "run.lock").exists():
        return None
    try:
        with files.file_lock(project.runtime / "run.lock").acquire(timeout=0.05, poll_interval=0.005):
            return None
    except Timeout:
        return _described(project)


@contextlib.contextmanager
def exclusively(project: Project, kind: str) -> Iterator[Run]:
    lock = files.file_lock(project.runtime / "run.lock")
    try:
        # `current` holds the lock for an instant to look at it.
        lock.acquire(timeout=0.5, poll_interval=0.01)
    except Timeout:
        raise Refusal(f"{_described(project)} is already working this repository. Wait, or run: looptk stop") from None
    try:
        run = Run(os.urandom(8).hex(), kind, os.getpid(), claims.now())
        files.write(project.runtime / "run.json", json.dumps(asdict(run)).encode())
        yield run
    finally:
        lock.release()


def ask_to_stop(project: Project) -> Run | None:
    """The request names the run that it is for, so one left over cannot cancel the next."""
    if run := current(project):
        (project.runtime / "stop").write_text(run.id)
    return run


def take_stop_request(project: Project) -> bool:
    request = project.runtime / "stop"
    if (named := files.read(request)) is None or named.decode(errors="replace") != _described(project).id:
        return False
    request.unlink(missing_ok=True)
    return True
