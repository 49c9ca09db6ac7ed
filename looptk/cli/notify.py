"""Hands a run's report to the `notify:` command."""

import os
from typing import Any

from looptk.cli import reports
from looptk.cli.console import Console
from looptk.errors import LooptkError
from looptk.process.supervisor import Command, Ending, Supervisor, shell
from looptk.project.project import Project
from looptk.text import one_line, printable, to_bytes

TIMEOUT = 30


def send(project: Project, report: dict[str, Any], console: Console) -> None:
    """A failure is only a warning: the run's own result stands."""
    try:
        if not (line := project.config().notify):
            return
        text = to_bytes(printable(reports.of_run(report)) + "\n")
        finished = Supervisor().watch(
            Command(shell(line), project.home, dict(os.environ), TIMEOUT, text)
        )
    except (LooptkError, OSError) as error:
        console.warn(f"The `notify` command was not run: {error}")
        return
    if not finished.succeeded:
        how = (
            f"did not end within {TIMEOUT} s"
            if finished.ending is Ending.TIMEOUT
            else f"exited {finished.status}"
        )
        console.warn(f"The `notify` command {how}. {one_line(finished.output[-300:])}".strip())
