"""The daemon's own loop: look, enter the run if there is a reason to, and wait."""

import contextlib
import datetime
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from looptk import config as configuration
from looptk.daemon.watcher import Watcher
from looptk.errors import LooptkError
from looptk.git.repository import git_dir
from looptk.loop import stop_note as notes
from looptk.loop import waking
from looptk.loop.choosing import Options
from looptk.loop.engine import Loop
from looptk.project import run_lock as running
from looptk.project import stops
from looptk.project.project import Project
from looptk.project.run_lock import Event
from looptk.state import files
from looptk.task.report import Report
from looptk.task.session import Session
from looptk.text import digest

RESCAN = 30
"""Seconds after which content is compared again, in case an event was lost."""
_GIT_STATE = (
    "HEAD",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
)


@dataclass
class Daemon:
    project: Project
    options: Options
    observe: Callable[[Event], None]
    on_report: Callable[[Project, Report], None]
    poll: bool = False

    def __post_init__(self) -> None:
        self.entries = 0
        self._watcher = Watcher(self.poll)
        self._ending, self._cancel = threading.Event(), threading.Event()
        self._seen = self._waiting_for = ""
        self._last_stop: tuple[str, ...] = ()
        self._failures, self._retry_at = 0, float("inf")

    def end(self) -> None:
        self._ending.set()
        self._cancel.set()
        self._watcher.stir()

    def keep(self) -> None:
        """The caller holds the run lock."""
        with contextlib.closing(self._watcher):
            while not self._ending.is_set():
                self._watcher.watch([*self._files(), self.project.runtime / "stop"])
                if not self.look():
                    self._watcher.wait(min(RESCAN, max(self._retry_at - time.monotonic(), 0)))

    def look(self) -> bool:
        """Whether to look again at once."""
        try:
            if running.take_stop_request(self.project):
                notes.write(self.project, stops.requested())
            content, retrying = self._content(), time.monotonic() >= self._retry_at
            if content == self._seen and not retrying:
                return False
            self._seen, self._retry_at = content, float("inf")
            return self._consider()
        except (LooptkError, OSError) as error:
            self._wait_for(f"this to be mended: {error}")
            self._retry_later()
            return False

    def _consider(self) -> bool:
        self.project = self.project.reopened()
        self._cancel = threading.Event()
        if self._ending.is_set():
            return False
        self.project.require_home()
        session = Session(self.project, self.observe, self._cancel)
        wait = waking.waiting_for(session, self.options, self._last_stop)
        if wait:
            self._wait_for(wait)
            return False
        self._wait_for("")
        self.entries += 1
        report = Loop(session, self.options).run()
        self.on_report(self.project, report)
        self._last_stop = (report.stop, report.why, report.needs or "")
        if report.retry:
            # Something outside the watched files is in the way, and entering again at once would meet it again.
            self._seen = self._content()
            self._wait_for(f"another try, since {report.why}")
            self._retry_later()
            return False
        self._failures, self._seen = 0, ""
        return True

    def _retry_later(self) -> None:
        self._retry_at = time.monotonic() + stops.pause_after(self._failures)
        self._failures += 1

    def _wait_for(self, what: str) -> None:
        if what != self._waiting_for:
            self._waiting_for = what
            self.observe(Event("", what and f"waiting for {what}", "idle" if what else ""))

    def _files(self) -> list[Path]:
        project, common = self.project, self.project.repository.common
        home = project.home if project.has_home else project.worktrees[0].path
        own = [home / path for path in (*project.places, configuration.FILE)]
        folders = {
            git_dir(tree.path)
            for tree in project.worktrees
            if tree.present and not project.is_looptks(tree)
        }
        states = [folder / name for folder in sorted(folders) for name in _GIT_STATE]
        return [
            *own,
            *states,
            project.markers.folder / "*",
            common / project.trunk_ref,
            common / "packed-refs",
        ]

    def _content(self) -> str:
        """Changes when there may be something new to do, and not for a `touch` or git's housekeeping."""
        project = self.project
        contents = [
            files.read(path) if path.is_file() else path.exists() for path in self._files()[:-2]
        ]
        tip = project.repository.objects.ref(project.trunk_ref)
        return digest(contents, tip, sorted(project.markers.read()), datetime.date.today())
