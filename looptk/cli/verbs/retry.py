from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.cli.options import add_id
from looptk.commands import steering


def arguments(parser: ArgumentParser) -> None:
    add_id(parser)
    parser.add_argument("--note", default="", metavar="TEXT", help="what its agents are to be told")
    parser.add_argument("--tester", action="store_true", help="have a tester write its test first")


def run(options: Namespace, console: Console) -> int:
    facts = steering.retry(console.project(), options.id, options.note, options.tester)
    console.result(facts, f"{options.id} has fresh attempts. To go on, run: looptk run")
    return 0
