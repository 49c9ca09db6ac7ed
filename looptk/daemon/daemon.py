"""The daemon's own loop: look, enter the run if there is a reason to, and wait."""

import contextlib
import datetime
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

from looptk import config
from looptk.daemon.polling import Polls
from looptk.daemon.watcher import Watcher
from looptk.errors import Cancelled, LooptkError
from looptk.git.repository import git_dir
from looptk.loop import backlog_view, selection, stop_note, triage
from looptk.loop.engine import Loop
from looptk.loop.selection import Options, Progress
from looptk.project import run_lock, stops
from looptk.project.project import Project
from looptk.project.run_lock import Event, Observer
from looptk.project.stops import Reason, Stop
from looptk.project.trunk_branch import peoples_worktrees
from looptk.state import files
from looptk.task.report import Report
from looptk.task.session import Session, open_session
from looptk.text import digest, one_line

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


class Daemon:
    def __init__(
        self,
        project: Project,
        options: Options,
        observe: Observer,
        on_report: Callable[[Project, Report], None],
        poll: bool = False,
    ) -> None:
        self.runs = 0
        self._project = project
        self._options = options
        self._observe = observe
        self._on_report = on_report
        self._watcher = Watcher(poll)
        self._ending = threading.Event()
        self._cancel_run = threading.Event()
        self._content_seen = ""
        self._waiting_for = ""
        self._last_report: Report | None = None
        self._failures = 0
        self._retry_at = math.inf
        self._polls = Polls()

    def end(self) -> None:
        """Make `serve` return. Another thread calls this."""
        self._ending.set()
        self._cancel_run.set()
        self._watcher.stir()

    def serve(self) -> None:
        """Work whenever there is something to do. The caller holds the run lock."""
        with contextlib.closing(self._watcher):
            while not self._ending.is_set():
                self._watcher.watch(_watched(self._project))
                self._poll()
                if not self.look():
                    wake_at = min(self._retry_at, self._polls.next_at)
                    self._watcher.wait(min(RESCAN, max(wake_at - time.monotonic(), 0)))

    def _poll(self) -> None:
        """What the forge has for us changes trunk, which the next look then sees."""
        try:
            self._polls.make_those_due(self._project, self._observe, self._cancel_run)
        except (LooptkError, OSError) as error:
            self._observe(Event("", f"could not catch up with the remote: {error}", None))
        except Cancelled:
            self._cancel_run = threading.Event()

    def look(self) -> bool:
        """Run if something has changed. Returns whether to look again at once."""
        try:
            if run_lock.take_stop_request(self._project.runtime):
                stop_note.write(self._project, stops.requested())
            content = _content(self._project)
            if content == self._content_seen and time.monotonic() < self._retry_at:
                return False
            self._content_seen = content
            self._retry_at = math.inf
            return self._run_if_there_is_work()
        except (LooptkError, OSError) as error:
            self._announce_wait(f"this to be fixed: {error}")
            self._retry_later()
            return False

    def _run_if_there_is_work(self) -> bool:
        self._project = self._project.reopened()
        self._cancel_run = threading.Event()
        if self._ending.is_set():
            return False
        self._project.home.require_ready()
        session = open_session(self._project, self._observe, self._cancel_run)
        reason_to_wait = self._reason_to_wait(session)
        self._announce_wait(reason_to_wait)
        if reason_to_wait:
            return False

        self.runs += 1
        report = Loop(session, self._options).run()
        self._on_report(self._project, report)
        self._last_report = report
        if report.retry:
            # Something outside the watched files is in the way, and would be again at once.
            self._content_seen = _content(self._project)
            self._announce_wait(f"another try, since {report.why}")
            self._retry_later()
            return False
        self._failures = 0
        self._content_seen = ""
        return True

    def _reason_to_wait(self, session: Session) -> str:
        """Return what to wait for; empty to run. This calls no agent and runs no test."""
        triage.take_answers(self._project, session.trunk)
        trunk = session.trunk.current()
        baseline = session.suites.baselines.from_disk(trunk.code)
        view = backlog_view.look(self._project, trunk, baseline)
        stop = triage.stop_in_force(view)
        if stop:
            return f"a person: {stop.why}. {stop.needs}"
        has_leftovers = any(claim.is_loops for claim in view.claims.values())
        if view.note or has_leftovers:  # a run clears both away
            return ""

        decision = selection.decide(view, self._options, Progress())
        if not isinstance(decision, Stop) or not self._has_reported(decision):
            return ""
        if decision.reason is Reason.DONE:
            return "a new row"
        return f"a change, since {one_line(decision.needs, 300)}"

    def _has_reported(self, stop: Stop) -> bool:
        """Return whether a run would only repeat the last report."""
        last = self._last_report
        if not last or stop.noted:
            return False
        return (
            last.stop is stop.reason and last.why == stop.why and (last.needs or "") == stop.needs
        )

    def _retry_later(self) -> None:
        self._retry_at = time.monotonic() + stops.pause_after(self._failures)
        self._failures += 1

    def _announce_wait(self, what: str) -> None:
        """Say what the daemon waits for, once. Empty means that it no longer waits."""
        if what == self._waiting_for:
            return
        self._waiting_for = what
        if what:
            self._observe(Event("", f"waiting for {what}", "idle"))
        else:
            self._observe(Event("", "", ""))


def _state_paths(project: Project) -> list[Path]:
    """Return the state files, the settings, and the files that say what git is in the middle of."""
    paths = [project.home.path / path for path in (*project.places, config.FILE)]
    worktrees = peoples_worktrees(project.repository, project.worktrees)
    for folder in sorted({git_dir(tree.path) for tree in worktrees}):
        paths += [folder / name for name in _GIT_STATE]
    return paths


def _watched(project: Project) -> list[Path]:
    common = project.repository.common
    return [
        *_state_paths(project),
        project.markers.folder / "*",
        project.marker_copies.folder / "*",
        common / project.trunk.ref,
        common / "packed-refs",
        project.runtime / run_lock.STOP_REQUEST,
    ]


def _content(project: Project) -> str:
    """Return a value that changes when there may be something new to do, and not for a `touch`."""
    paths = _state_paths(project)
    contents = [files.read(path) if path.is_file() else path.exists() for path in paths]
    tip = project.repository.objects.ref(project.trunk.ref)
    claimed = sorted(project.markers.read() | project.marker_copies.read())
    return digest(contents, tip, claimed, datetime.date.today())
