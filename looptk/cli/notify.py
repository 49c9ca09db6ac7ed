"""Hands a run's report to the `notify:` command."""

import os
from typing import Any

from looptk.cli import reports
from looptk.errors import LooptkError
from looptk.process.command import Command, shell
from looptk.process.supervisor import Ending, Supervisor
from looptk.project.project import Project, Warn
from looptk.text import one_line, printable, to_bytes

TIMEOUT = 30


def send(project: Project, report: dict[str, Any], warn: Warn) -> None:
    """Run the command, if there is one. A failure is only a warning: the run's result stands."""
    try:
        line = project.trunk_config().notify
        if not line:
            return
        text = to_bytes(printable(reports.of_run(report)) + "\n")
        command = Command(shell(line), project.home.path, dict(os.environ), TIMEOUT, text)
        finished = Supervisor().watch(command)
    except (LooptkError, OSError) as error:
        warn(f"The `notify` command was not run: {error}")
        return
    if finished.succeeded:
        return
    if finished.ending is Ending.TIMEOUT:
        how = f"did not end within {TIMEOUT} s"
    else:
        how = f"exited {finished.status}"
    warn(f"The `notify` command {how}. {one_line(finished.output[-300:])}".strip())
