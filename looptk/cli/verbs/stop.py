from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.project import run_lock as running


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    asked = running.ask_to_stop(console.project())
    console.result(
        {"stopped": bool(asked)},
        f"Asked {asked} to stop. Its work is kept." if asked else "Nothing is running.",
    )
    return 0
