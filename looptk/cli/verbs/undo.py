from argparse import ArgumentParser, Namespace

from looptk.cli import progress
from looptk.cli.console import Console
from looptk.cli.options import add_id
from looptk.commands import undoing
from looptk.text import argument, listed


def arguments(parser: ArgumentParser) -> None:
    add_id(parser)


def run(options: Namespace, console: Console) -> int:
    with progress.session(console.project(), console) as session:
        facts = undoing.undo(session, options.id)
    lines = [f"{options.id} is undone by {facts['commit'][:8]}, and set aside."]
    if facts["dependents"]:
        lines.append(f"These rows depend on it: {listed(facts['dependents'], 20)}")
    lines.append(
        f"To have it done again, with any --note, run: looptk retry {argument(options.id)}"
    )
    console.result(facts, "\n".join(lines))
    return 0
