"""Runs one command under a reaper, with a time limit and bounded output."""

import contextlib
import enum
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from looptk import log
from looptk.errors import Cancelled
from looptk.masking import Mask
from looptk.process import marks, reaper
from looptk.process.command import Command
from looptk.process.launching import REAPER_OF, Reaper
from looptk.process.life import Life
from looptk.process.logs import Log
from looptk.process.streams import Streams
from looptk.text import printable

NOT_RUNNABLE = (126, 127)
"""The shell's statuses for a program that it cannot find or start."""
_TICK = 0.1
_IDLE_AFTER_AN_ANSWER = 15


class Ending(enum.Enum):
    EXITED = "exited"
    TIMEOUT = "timeout"
    IDLE = "idle"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Finished:
    ending: Ending
    status: int
    output: str
    """The end of stdout and stderr together."""
    seconds: float

    @property
    def succeeded(self) -> bool:
        return self.ending is Ending.EXITED and self.status == 0


@dataclass(frozen=True)
class Supervisor:
    cancel: threading.Event = field(default_factory=threading.Event)
    log: Path | None = None
    """The file to which each command's output is added."""
    marks: Path | None = None
    """Where to record each command, for `end_abandoned`."""
    mask: Callable[[], Mask] = Mask
    """Gives the secrets to hide in each command's output."""
    waiting: list[Reaper] = field(default_factory=list)
    """A reaper that has been started for the next command, if there is one."""
    meanwhile: Callable[[], None] = lambda: None
    """Brief work to do once a command has started, when looptk would only wait."""

    @contextlib.contextmanager
    def primed(self) -> Iterator["Supervisor"]:
        """Yield a supervisor whose first reaper starts now, while its command is prepared."""
        primed = replace(self, waiting=[Reaper()])
        try:
            yield primed
        finally:
            for unused in primed.waiting:
                unused.close()

    def open_log(self) -> "contextlib.closing[Log]":
        return contextlib.closing(Log(self.log, self.mask()))

    def run(self, command: Command, on_line: Callable[[str], None] | None = None) -> Finished:
        """Run a command as `watch` does, but raise Cancelled if it is cancelled."""
        if self.cancel.is_set():
            raise Cancelled
        finished = self.watch(command, on_line)
        if finished.ending is Ending.CANCELLED:
            raise Cancelled
        return finished

    def watch(self, command: Command, on_line: Callable[[str], None] | None = None) -> Finished:
        """Run until the whole process tree has ended, handing each line of stdout to `on_line`."""
        start = time.monotonic()
        logged_status: object = "did not finish"
        try:
            with self.open_log() as output, self._started(command) as parent:
                self.meanwhile()
                streams = Streams(parent.process, output, on_line)
                ending = self._follow(command, parent, streams, start + command.timeout)
                status = parent.process.wait()
                if status < 0:
                    end_marked(parent.mark)
                output.flush()
                logged_status = status if ending is Ending.EXITED else ending.value
                return Finished(ending, status, printable(output.tail), time.monotonic() - start)
        finally:
            log.command(command.argv, command.cwd, time.monotonic() - start, logged_status)

    @contextlib.contextmanager
    def _started(self, command: Command) -> Iterator[Reaper]:
        """Start the command under a reaper, and on the way out wait for that to end."""
        parent = self.waiting.pop() if self.waiting else Reaper()
        # The record's stack is entered first, so that the record outlasts the reaper.
        with contextlib.ExitStack() as record, contextlib.closing(parent):
            if self.marks:
                record.enter_context(marks.recorded(self.marks, parent.mark))
            parent.start(command)
            yield parent

    def _follow(
        self, command: Command, parent: Reaper, streams: Streams, deadline: float
    ) -> Ending:
        """Read the output to its end, stop the command if need be, and return how it ended."""
        life = Life(parent.process.pid, command.idle_timeout, command.changed)
        ending = Ending.EXITED
        while streams.are_open:
            if streams.read(_TICK):
                life.seen()
            if parent.process.poll() is not None:
                _read_the_rest(streams)
                break
            if ending is Ending.EXITED:
                reason = self._reason_to_stop(deadline, life, command.has_answered())
                if reason:
                    ending = reason
                    parent.cut_lifeline()
        return ending

    def _reason_to_stop(self, deadline: float, life: Life, has_answered: bool) -> Ending | None:
        if self.cancel.is_set():
            return Ending.CANCELLED
        if time.monotonic() > deadline:
            return Ending.TIMEOUT
        if life.over() or (has_answered and life.idle_for() > _IDLE_AFTER_AN_ANSWER):
            return Ending.IDLE
        return None


def _read_the_rest(streams: Streams) -> None:
    """Read for a moment more: only something that escaped the reaper can still hold the pipes."""
    deadline = time.monotonic() + reaper.GRACE
    while streams.are_open and time.monotonic() <= deadline:
        streams.read(_TICK)


def end_abandoned(folder: Path) -> None:
    """End every command that was recorded here by a looptk that has since died."""
    for mark in marks.abandoned(folder):
        # A reaper that lives goes first: it gives the command its grace, and it finds the
        # children that shed the mark.
        deadline = time.monotonic() + 11 * reaper.GRACE
        while reaper.marked(REAPER_OF + mark) and time.monotonic() < deadline:
            time.sleep(0.02)
        end_marked(mark)


def end_marked(mark: str) -> None:
    """End what is left of a command whose reaper was itself killed."""
    import psutil

    deadline = time.monotonic() + 10 * reaper.GRACE
    left = reaper.marked(mark)
    while left and time.monotonic() < deadline:
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)
        left = reaper.marked(mark)
