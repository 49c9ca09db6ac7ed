from argparse import ArgumentParser, Namespace

from looptk.cli import steps
from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands.steps import REVIEW


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)


def run(options: Namespace, console: Console) -> int:
    passed = "is approved. To land it: looptk verify"
    failed = "is bounced (next: looptk escalate):"
    return steps.take(REVIEW, options, console, passed, failed)
