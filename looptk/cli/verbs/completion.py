import argparse
import contextlib
from argparse import ArgumentParser, Namespace

from looptk.cli import main as cli
from looptk.cli.console import Console
from looptk.commands.opening import open_project
from looptk.errors import LooptkError
from looptk.resources import shipped


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    parser.add_argument("--words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(options: Namespace, console: Console) -> int:
    if options.words is None:
        script = shipped(f"templates/completion/looptk.{options.shell}").read_text()
        console.result({"script": script}, script.rstrip("\n"))
    else:
        *before, typed = options.words or [""]
        console.as_json = False  # that may be one of the words
        console.result(
            {},
            "\n".join(word for word in _offers(before, typed, console) if word.startswith(typed)),
        )
    return 0


def _offers(before: list[str], typed: str, console: Console) -> list[str]:
    if not before or before[0] not in cli.VERBS:
        return [] if before else list(cli.VERBS)
    actions = [
        action for action in cli.parser_for(before[0])._actions if action.help != argparse.SUPPRESS
    ]
    if pending := next(
        (action for action in actions if before[-1] in action.option_strings and action.nargs != 0),
        None,
    ):
        return list(pending.choices or ())
    if typed.startswith("-"):
        return [flag for action in actions for flag in action.option_strings]
    offers = [
        str(choice)
        for action in actions
        if not action.option_strings
        for choice in action.choices or ()
    ]
    if any(action.metavar == "ID" for action in actions):
        with contextlib.suppress(LooptkError):
            offers += open_project(console.cwd(), lambda _: None).backlog().open
    return offers
