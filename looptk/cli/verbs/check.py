from argparse import ArgumentParser, Namespace

from looptk.cli import steps
from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands.steps import CHECK


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)


def run(options: Namespace, console: Console) -> int:
    passed = "passes the guard and its test. To land it: looptk verify"
    return steps.take(CHECK, options, console, passed, failed="does not pass yet:")
