from argparse import ArgumentParser, Namespace

from looptk.cli import options as common
from looptk.cli import steps
from looptk.cli.console import Console
from looptk.commands import steps as by_hand


def arguments(parser: ArgumentParser) -> None:
    common.task(parser)


def run(options: Namespace, console: Console) -> int:
    return steps.take(
        by_hand.escalate, options, console, "goes on by {decision}. Next: looptk dispatch"
    )
