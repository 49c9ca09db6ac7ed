import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from importlib.util import find_spec

from looptk.cli.console import Console
from looptk.dashboard.view import View
from looptk.errors import LooptkError, to_get_extra


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    if options.json:
        console.result(asdict(View(console.project()).snapshot()), "")
        return 0
    if not find_spec("textual"):
        raise LooptkError(f"The dashboard needs Textual. {to_get_extra('dashboard')}")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LooptkError(
            "The dashboard needs a terminal. "
            "Without one, run: looptk status, or looptk dashboard --json"
        )
    from looptk.dashboard.app import Dashboard

    app = Dashboard(View(console.project()))
    app.run()
    return app.return_code or 0
