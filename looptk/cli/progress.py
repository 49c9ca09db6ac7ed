"""Shows a session's events: live on a terminal, as plain lines in a pipe."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator

from looptk.cli.console import Console
from looptk.cli.interruption import Interruption
from looptk.project.project import Project
from looptk.project.run_lock import Event, Observer
from looptk.task.session import Session, open_session
from looptk.text import one_line

_COLOURS_BY_FIRST_WORD = {"refused:": "yellow", "landed": "green", "proposed": "green"}


@contextlib.contextmanager
def session(project: Project, console: Console, live: bool = True) -> Iterator[Session]:
    """Open a session whose events are shown, and which Ctrl-C cancels."""
    interruption = Interruption()
    with interruption.listening(), observer(console, live) as observe:
        yield open_session(project, observe, interruption)


def observer(console: Console, live: bool = True) -> contextlib.AbstractContextManager[Observer]:
    if live and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        return _live_display()

    def print_line(event: Event) -> None:
        if event.text:
            console.tell(_line(event))

    return contextlib.nullcontext(print_line)


@contextlib.contextmanager
def _live_display() -> Iterator[Observer]:
    """Show a spinner for each task's stage, with the news scrolling above them."""
    from rich.console import Console as Terminal
    from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
    from rich.text import Text

    display = Progress(
        SpinnerColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Terminal(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    rows: dict[str, TaskID] = {}

    def observe(event: Event) -> None:
        if event.stage is not None and event.task in rows:
            display.remove_task(rows.pop(event.task))
        if event.stage:
            description = one_line(f"{event.task} {event.stage}: {event.text}", 100)
            rows[event.task] = display.add_task(description)
        if event.text and event.stage in (None, "claim"):
            colour = _COLOURS_BY_FIRST_WORD.get(event.text.partition(" ")[0], "")
            display.console.print(Text(_line(event), colour), soft_wrap=True)

    with display:
        yield observe


def _line(event: Event) -> str:
    text = one_line(f"{event.task} {event.text}", 400)
    return f"{time.strftime('%H:%M:%S')} {text}"
