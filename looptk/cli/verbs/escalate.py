from argparse import ArgumentParser, Namespace

from looptk.cli import steps
from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands.steps import ESCALATE


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)


def run(options: Namespace, console: Console) -> int:
    return steps.take(ESCALATE, options, console, "goes on by {decision}. Next: looptk dispatch")
