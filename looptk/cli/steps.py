"""What the verbs for single steps have in common."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from looptk.cli import progress, reports
from looptk.cli.console import Console
from looptk.commands import steps as by_hand
from looptk.loop import preflight
from looptk.task.task import Task


def take(
    step: Callable[[Task], dict[str, Any]],
    options: Namespace,
    console: Console,
    passed: str,
    failed: str = "",
) -> int:
    """`passed` may name fields of the step's result."""
    project = console.project()
    preflight.require(project)
    with progress.session(project, console) as session:
        verdict = by_hand.take(step, session, options.id, options.owner)
    console.result(verdict, reports.of_verdict(verdict, passed.format(**verdict), failed))
    return 0 if verdict["passed"] else 1
