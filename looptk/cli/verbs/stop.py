from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.project import run_lock


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    asked = run_lock.ask_to_stop(console.project().runtime)
    if asked:
        console.result({"stopped": True}, f"Asked {asked} to stop. Its work is kept.")
    else:
        console.result({"stopped": False}, "Nothing is running.")
    return 0
