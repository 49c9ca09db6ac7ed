from argparse import ArgumentParser, Namespace

from looptk.cli import tasks
from looptk.cli.console import Console
from looptk.cli.options import add_id
from looptk.commands import approval


def arguments(parser: ArgumentParser) -> None:
    add_id(parser)


def run(options: Namespace, console: Console) -> int:
    facts = approval.approve(console.project(), options.id)
    lines = [f"Approved for {options.id}:", *tasks.indented(tasks.asks_of(facts["approved"]))]
    if not facts["approved"]:
        lines = [f"{options.id} is approved already."]
    console.result(facts, "\n".join([*lines, "To go on, run: looptk run"]))
    return 0
