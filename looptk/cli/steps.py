"""What the verbs for single steps have in common."""

from argparse import Namespace

from looptk.cli import progress, reports
from looptk.cli.console import Console
from looptk.commands import steps
from looptk.commands.steps import Caller, Step


def take(step: Step, options: Namespace, console: Console, passed: str, failed: str = "") -> int:
    """Take a step, and print `passed` or `failed`. The first may name fields of the result."""
    with progress.session(console.project(), console) as session:
        verdict = steps.take(step, session, options.id, Caller.named(options.owner))
    if verdict["passed"]:
        console.result(verdict, reports.of_verdict(verdict, passed.format(**verdict)))
        return 0
    console.result(verdict, reports.of_verdict(verdict, failed))
    return 1
