from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.cli.options import add_id
from looptk.commands import steering
from looptk.text import argument, listed


def arguments(parser: ArgumentParser) -> None:
    add_id(parser)


def run(options: Namespace, console: Console) -> int:
    facts = steering.skip(console.project(), options.id)
    lines = [f"{options.id} is set aside. To take it up, run: looptk retry {argument(options.id)}"]
    if facts["dependents"]:
        lines.append(f"Waiting for it: {listed(facts['dependents'], 20)}")
    console.result(facts, "\n".join(lines))
    return 0
