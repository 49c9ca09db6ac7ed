"""One run at a time, and how other processes see it and stop it.

Whether a run is alive is an OS lock that dies with it, never a pid or a timeout.
"""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import Timeout

from looptk.errors import Refusal
from looptk.state import claims, files

STOP_REQUEST = "stop"
_LOCK = "run.lock"
_DESCRIPTION = "run.json"
_ACTIVITY = "activity.json"


@dataclass(frozen=True)
class Event:
    """Something that a run has to say about its progress."""

    task: str
    """Empty for trunk, or for the run as a whole."""
    text: str
    stage: str | None = None
    """The stage that the task has entered; empty once it has left the last. None for mere news."""


Observer = Callable[[Event], None]


@dataclass(frozen=True)
class Run:
    id: str = ""
    kind: str = "run"
    pid: int = 0
    since: str = ""

    def __str__(self) -> str:
        if not self.pid:
            return f"looptk {self.kind}"
        since = self.since[:16].replace("T", " ")
        return f"looptk {self.kind} (pid {self.pid}, since {since} UTC)"


def _described(runtime: Path) -> Run:
    try:
        return Run(**json.loads((runtime / _DESCRIPTION).read_bytes()))
    except (OSError, ValueError, TypeError):
        return Run()


def file_in(runtime: Path) -> Path:
    return runtime / _LOCK


def current(runtime: Path) -> Run | None:
    """Return the run or daemon that is working this repository, if one is."""
    if not (runtime / _LOCK).exists():
        return None
    try:
        with files.file_lock(runtime / _LOCK).acquire(timeout=0.05, poll_interval=0.005):
            return None
    except Timeout:
        return _described(runtime)


@contextlib.contextmanager
def exclusively(runtime: Path, kind: str) -> Iterator[Run]:
    """Hold the run lock, or refuse because another run does."""
    lock = files.file_lock(runtime / _LOCK)
    try:
        # `current` holds the lock for an instant to look at it.
        lock.acquire(timeout=0.5, poll_interval=0.01)
    except Timeout:
        raise Refusal(
            f"{_described(runtime)} is already working this repository. Wait, or run: looptk stop"
        ) from None
    try:
        run = Run(os.urandom(8).hex(), kind, os.getpid(), claims.now())
        files.write(runtime / _DESCRIPTION, json.dumps(asdict(run)).encode())
        (runtime / _ACTIVITY).unlink(missing_ok=True)
        yield run
    finally:
        lock.release()


def ask_to_stop(runtime: Path) -> Run | None:
    """Ask the current run to stop, and return it."""
    run = current(runtime)
    if run:
        # The request names its run, so that one left over cannot cancel the next.
        (runtime / STOP_REQUEST).write_text(run.id)
    return run


def take_stop_request(runtime: Path) -> bool:
    """Return whether this run has been asked to stop, and use the request up."""
    request = files.read(runtime / STOP_REQUEST)
    if request is None or request.decode(errors="replace") != _described(runtime).id:
        return False
    (runtime / STOP_REQUEST).unlink(missing_ok=True)
    return True


def publishing(runtime: Path, observe: Observer) -> Observer:
    """Return an observer that also writes what the run is doing, for other processes to show."""
    doing: dict[str, dict[str, object]] = {}
    lock = threading.Lock()
    draft = runtime / "activity.new"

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
            draft.write_text(json.dumps(list(doing.values())))
            draft.replace(runtime / _ACTIVITY)

    return publish


def activity(runtime: Path) -> list[dict[str, Any]]:
    """Return what each lane is doing. This means something only while `current` finds a run."""
    try:
        return list(json.loads((runtime / _ACTIVITY).read_bytes()))
    except (OSError, ValueError, TypeError):
        return []
