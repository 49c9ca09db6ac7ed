import dataclasses
from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands.uninstalling import removal
from looptk.text import listed


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--discard", action="store_true", help="delete unlanded work too")


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    done = removal.uninstall(project, options.discard)
    lines = [f"Removed: {', '.join(done.removed)}."]
    lines.append(f"Kept: {', '.join(project.places)}.")
    if done.branches:
        lines.append(f"Work that has not landed is kept on: {listed(done.branches, 20)}")
    lines += [f"Kept: {each}" for each in done.kept]
    if done.changed:
        lines.append(f"Changed or deleted, and not committed: {listed(done.changed, 20)}")
    console.result(dataclasses.asdict(done), "\n".join(lines))
    return 0
