"""A session's events: live on a terminal, plain lines in a pipe."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator

from looptk.cli.console import Console
from looptk.project.project import Project
from looptk.project.run_lock import Event
from looptk.task.session import Session
from looptk.text import one_line


class Interruption(threading.Event):
    """Set by Ctrl-C or SIGTERM, so that work is put away before the process ends."""

    signal: int | None = None
    then: Callable[[], None] | None = None

    def set(self) -> None:
        super().set()
        if self.then:
            self.then()

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        def handle(number: int, _: object) -> None:
            self.signal = number
            # Not here: a handler can interrupt the very thread that holds this event's lock.
            threading.Thread(target=self.set).start()

        numbers = [
            n
            for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
            if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN
        ]
        before = {number: signal.signal(number, handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Within a session, let Ctrl-C raise again, for a wait that cannot look at the event."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextlib.contextmanager
def session(
    project: Project, console: Console, cancel: Interruption | None = None, live: bool = True
) -> Iterator[Session]:
    cancel = cancel or Interruption()
    with cancel.listening(), observer(console, live) as observe:
        yield Session(project, observe, cancel)


@contextlib.contextmanager
def observer(console: Console, live: bool = True) -> Iterator[Callable[[Event], None]]:
    if not live or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda event: console.tell(line(event)) if event.text else None
        return
    from rich.console import Console as Terminal
    from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
    from rich.text import Text

    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    rows: dict[str, TaskID] = {}
    with Progress(
        *columns, console=Terminal(stderr=True), transient=True, redirect_stdout=False
    ) as display:

        def observe(event: Event) -> None:
            if event.stage is not None and event.task in rows:
                display.remove_task(rows.pop(event.task))
            if event.stage:
                rows[event.task] = display.add_task(
                    one_line(f"{event.task} {event.stage}: {event.text}", 100)
                )
            if event.text and event.stage in (None, "claim"):
                style = (
                    "yellow"
                    if event.text.startswith("refused")
                    else "green"
                    if event.text.startswith("landed")
                    else ""
                )
                display.console.print(Text(line(event), style), soft_wrap=True)

        yield observe


def line(event: Event) -> str:
    return f"{time.strftime('%H:%M:%S')} {one_line(f'{event.task} {event.text}', 400)}"
