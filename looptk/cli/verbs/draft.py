from argparse import ArgumentParser, Namespace

from looptk.cli import steps
from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands.steps import DRAFT


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)


def run(options: Namespace, console: Console) -> int:
    passed = "has its plan, {path}, on its branch. Next: looptk dispatch"
    return steps.take(DRAFT, options, console, passed)
