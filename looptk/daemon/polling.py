"""What the daemon asks the remote and its forge, each on a timer."""

import math
import threading
import time
from collections.abc import Callable

from looptk.commands.importing import issues
from looptk.config import Config
from looptk.project.project import Project
from looptk.project.run_lock import Observer
from looptk.project.stops import Reason
from looptk.proposals import following
from looptk.task.session import Session, open_session

_Poll = Callable[[Session], object]


def _import_issues(session: Session) -> None:
    issues.run(session.project, label=None, commit=True)


def _intervals(config: Config) -> dict[_Poll, float]:
    intervals: dict[_Poll, float] = {}
    if config.proposes:
        intervals[following.look] = config.pull_requests.poll
    if config.issues.poll:
        intervals[_import_issues] = config.issues.poll
    return intervals


class Polls:
    def __init__(self) -> None:
        self.next_at = math.inf
        """By the monotonic clock."""
        self._made_at: dict[_Poll, float] = {}

    def make_those_due(self, project: Project, observe: Observer, cancel: threading.Event) -> None:
        """Each waits its interval, also after a failure. None is made after `looptk stop`."""
        self.next_at = math.inf
        intervals = _intervals(project.trunk_config())
        note = project.files.pointer().note if intervals else None
        if note and note.stop == Reason.CANCELLED:
            return
        try:
            for poll, seconds in intervals.items():
                if time.monotonic() >= self._due_at(poll, seconds):
                    self._made_at[poll] = time.monotonic()
                    poll(open_session(project, observe, cancel))
        finally:
            times = (self._due_at(poll, seconds) for poll, seconds in intervals.items())
            self.next_at = min(times, default=math.inf)

    def _due_at(self, poll: _Poll, seconds: float) -> float:
        return self._made_at.get(poll, -math.inf) + seconds
