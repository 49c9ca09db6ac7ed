from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands import approval


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a parked task's id")


def run(options: Namespace, console: Console) -> int:
    facts = approval.approve(console.project(), options.id)
    console.result(facts, f"{options.id} is approved as it stands. To land it, run: looptk run")
    return 0
