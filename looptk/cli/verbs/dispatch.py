from argparse import ArgumentParser, Namespace

from looptk.cli import steps
from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands.steps import DISPATCH


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)


def run(options: Namespace, console: Console) -> int:
    passed = "passes its check. Next: looptk review, or looptk verify"
    failed = "was refused (next: looptk escalate):"
    return steps.take(DISPATCH, options, console, passed, failed)
