"""Runs one command under a keeper, with a time limit and bounded output."""

import contextlib
import enum
import marshal
import os
import select
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from looptk.errors import Cancelled
from looptk.process import keeper
from looptk.process.logs import Log
from looptk.text import printable

_LONGEST_LINE = 16 << 20
_TICK = 0.1


class Ending(enum.Enum):
    EXITED = "exited"
    TIMEOUT = "timeout"


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]
    timeout: float
    stdin: bytes = b""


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

    def run(self, command: Command, on_line: Callable[[str], None] | None = None) -> Finished:
        """Run to the end, handing each line of stdout to `on_line`. Raises Cancelled once the tree has ended."""
        if self.cancel.is_set():
            raise Cancelled
        start, mark = time.monotonic(), os.urandom(12).hex()
        with contextlib.ExitStack() as stack:
            log = stack.enter_context(contextlib.closing(Log(self.log)))
            process, cut_lifeline = _launch(command, mark, stack)
            assert process.stdout and process.stderr
            lines = _Lines(on_line)
            streams = {process.stdout.fileno(): lines, process.stderr.fileno(): _Lines(None)}
            ending, cancelled, gone_since = Ending.EXITED, False, 0.0
            while streams:
                for stream in select.select(list(streams), [], [], _TICK)[0]:
                    data = os.read(stream, 1 << 16)
                    log.write(data)
                    streams[stream].feed(data)
                    if not data:
                        del streams[stream]
                now = time.monotonic()
                if process.poll() is not None:
                    # Only something that escaped the keeper can still hold the pipes.
                    gone_since = gone_since or now
                    if now > gone_since + keeper.GRACE:
                        break
                elif self.cancel.is_set():
                    cancelled = True
                    cut_lifeline()
                elif now > start + command.timeout:
                    ending = Ending.TIMEOUT
                    cut_lifeline()
            if process.wait() < 0:
                end_marked(mark)
            if cancelled:
                raise Cancelled
            return Finished(ending, process.returncode, printable(log.tail), time.monotonic() - start)


def _launch(
    command: Command, mark: str, stack: contextlib.ExitStack
) -> tuple[subprocess.Popen[bytes], Callable[[], None]]:
    stdin = stack.enter_context(tempfile.TemporaryFile())
    stdin.write(command.stdin)
    stdin.seek(0)
    theirs, ours = os.pipe()
    lifeline = os.fdopen(ours, "wb")
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", keeper.__file__, str(theirs)],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[theirs],
            cwd="/",
            start_new_session=True,
        )
    finally:
        os.close(theirs)
    stack.enter_context(process)
    stack.enter_context(lifeline)
    env = {**command.env, keeper.MARK: f"{command.env.get(keeper.MARK, '')} {mark}".strip()}
    lifeline.write(marshal.dumps((list(command.argv), str(command.cwd), env, False)))
    lifeline.flush()
    return process, lifeline.close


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
