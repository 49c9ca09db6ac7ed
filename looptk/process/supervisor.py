"""Runs one command under a keeper, with a time limit and bounded output."""

import contextlib
import enum
import os
import select
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from looptk.errors import Cancelled
from looptk.process import keeper, marks
from looptk.process.launching import KEEPER_OF, Keepers
from looptk.process.life import Life
from looptk.process.logs import Log
from looptk.text import printable

NOT_RUNNABLE = (126, 127)
"""The shell's statuses for a program that it cannot find or start."""
_LONGEST_LINE = 16 << 20
_TICK = 0.1


class Ending(enum.Enum):
    EXITED = "exited"
    TIMEOUT = "timeout"
    IDLE = "idle"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]
    timeout: float
    stdin: bytes = b""
    idle_timeout: float | None = None
    changed: Callable[[], bool] = lambda: False
    """With an idle timeout, asked every few seconds whether the command has changed any file."""
    linger: bool = False
    """What it leaves running when it ends by itself, such as a service, is left alone."""


def shell(line: str) -> tuple[str, ...]:
    return ("/bin/sh", "-c", line)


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
    marks: Path | None = None
    """Where to record each command, for `end_abandoned`."""
    keepers: Keepers = field(default_factory=Keepers)

    def run(self, command: Command, on_line: Callable[[str], None] | None = None) -> Finished:
        """Like `watch`, but raises Cancelled."""
        if (
            self.cancel.is_set()
            or (finished := self.watch(command, on_line)).ending is Ending.CANCELLED
        ):
            raise Cancelled
        return finished

    def watch(self, command: Command, on_line: Callable[[str], None] | None = None) -> Finished:
        """Run until the whole process tree has ended, handing each line of stdout to `on_line`."""
        start = time.monotonic()
        with contextlib.ExitStack() as stack:
            log = stack.enter_context(contextlib.closing(Log(self.log)))
            # Entered first, so that the record outlasts the keeper.
            record = stack.enter_context(contextlib.ExitStack())
            parent = stack.enter_context(contextlib.closing(self.keepers.take()))
            if self.marks:
                record.enter_context(marks.recorded(self.marks, parent.mark))
            parent.start(command.argv, command.cwd, command.env, command.stdin, command.linger)
            self.keepers.replenish()
            process = parent.process
            assert process.stdout and process.stderr
            lines = _Lines(on_line)
            streams = {process.stdout.fileno(): lines, process.stderr.fileno(): _Lines(None)}
            ending, gone_since = Ending.EXITED, 0.0
            life = Life(process.pid, command.idle_timeout, command.changed)
            while streams:
                for stream in select.select(list(streams), [], [], _TICK)[0]:
                    data = os.read(stream, 1 << 16)
                    log.write(data)
                    life.seen()
                    streams[stream].feed(data)
                    if not data:
                        del streams[stream]
                now = time.monotonic()
                if process.poll() is not None:
                    # Only something that escaped the keeper can still hold the pipes.
                    gone_since = gone_since or now
                    if now > gone_since + keeper.GRACE:
                        break
                elif ending is Ending.EXITED:
                    late = Ending.TIMEOUT if now > start + command.timeout else None
                    ending = (
                        Ending.CANCELLED
                        if self.cancel.is_set()
                        else late or (Ending.IDLE if life.over() else ending)
                    )
                    if ending is not Ending.EXITED:
                        parent.cut_lifeline()
            if process.wait() < 0:
                end_marked(parent.mark)
            return Finished(
                ending, process.returncode, printable(log.tail), time.monotonic() - start
            )


def end_abandoned(folder: Path) -> None:
    """End every command that was recorded here by a looptk that has since died."""
    for mark in marks.abandoned(folder):
        # A keeper that lives goes first: it gives the command its grace, and finds children that shed the mark.
        deadline = time.monotonic() + 11 * keeper.GRACE
        while keeper.marked(KEEPER_OF + mark) and time.monotonic() < deadline:
            time.sleep(0.02)
        end_marked(mark)


def end_marked(mark: str) -> None:
    """End what is left of a command whose keeper was itself killed."""
    import psutil

    deadline = time.monotonic() + 10 * keeper.GRACE
    while (left := keeper.marked(mark)) and time.monotonic() < deadline:
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


class _Lines:
    def __init__(self, on_line: Callable[[str], None] | None) -> None:
        self._on_line = on_line
        self._partial = bytearray()

    def feed(self, data: bytes) -> None:
        """Take the next chunk; an empty one is the end."""
        if not self._on_line:
            return
        *ends, rest = data.split(b"\n") if data else (b"", b"")
        for end in ends:
            self._on_line((self._partial + end).decode(errors="replace"))
            self._partial.clear()
        if len(self._partial) < _LONGEST_LINE:
            self._partial += rest
