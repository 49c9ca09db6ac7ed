"""One run at a time. Whether it is alive is an OS lock that dies with it, never a pid or a timeout."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from filelock import Timeout

from looptk.errors import Refusal
from looptk.project.project import Project
from looptk.state import claims, files


@dataclass(frozen=True)
class Event:
    task: str
    """Empty for trunk, or for the run as a whole."""
    text: str
    stage: str | None = None
    """The stage that the task has entered; empty once it has left the last. None for mere news."""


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
        with files.file_lock(project.runtime / "run.lock").acquire(
            timeout=0.05, poll_interval=0.005
        ):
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
        raise Refusal(
            f"{_described(project)} is already working this repository. Wait, or run: looptk stop"
        ) from None
    try:
        run = Run(os.urandom(8).hex(), kind, os.getpid(), claims.now())
        files.write(project.runtime / "run.json", json.dumps(asdict(run)).encode())
        (project.runtime / "activity.json").unlink(missing_ok=True)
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
    if (named := files.read(request)) is None or named.decode(errors="replace") != _described(
        project
    ).id:
        return False
    request.unlink(missing_ok=True)
    return True


def publishing(project: Project, observe: Callable[[Event], None]) -> Callable[[Event], None]:
    """An observer that also keeps a file saying what the run is doing, for other processes to show."""
    doing: dict[str, dict[str, object]] = {}
    lock = threading.Lock()

    def publish(event: Event) -> None:
        observe(event)
        if event.stage is None:
            return
        with lock, contextlib.suppress(OSError):
            doing.pop(event.task, None)
            if event.stage:
                doing[event.task] = {
                    "id": event.task,
                    "stage": event.stage,
                    "text": event.text,
                    "since": time.time(),
                }
            (project.runtime / "activity.new").write_text(json.dumps(list(doing.values())))
            (project.runtime / "activity.new").replace(project.runtime / "activity.json")

    return publish


def activity(project: Project) -> list[dict[str, Any]]:
    """Meaningful only while `current` finds a run."""
    try:
        return list(json.loads((project.runtime / "activity.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return []
