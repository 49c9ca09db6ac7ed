from argparse import ArgumentParser, Namespace

from looptk.cli import options as common
from looptk.cli import steps
from looptk.cli.console import Console
from looptk.commands import steps as by_hand


def arguments(parser: ArgumentParser) -> None:
    common.task(parser)


def run(options: Namespace, console: Console) -> int:
    return steps.take(
        by_hand.dispatch,
        options,
        console,
        "passes its check. Next: looptk review, or looptk verify",
        "was refused (next: looptk escalate):",
    )
