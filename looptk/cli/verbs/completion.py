import argparse
from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.cli.parsers import VERBS, parser_for
from looptk.commands.opening import open_project
from looptk.errors import LooptkError
from looptk.project import followups
from looptk.resources import shipped


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    # The script passes what has been typed so far, and offers the lines that are printed.
    parser.add_argument("--words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(options: Namespace, console: Console) -> int:
    if options.words is None:
        script = shipped(f"templates/completion/looptk.{options.shell}").read_text()
        console.result({"script": script}, script.rstrip("\n"))
        return 0
    *before, typed = options.words or [""]
    console.as_json = False  # `--json` may be one of the words
    offers = [word for word in _offers(before, typed, console) if word.startswith(typed)]
    console.result({}, "\n".join(offers))
    return 0


def _offers(before: list[str], typed: str, console: Console) -> list[str]:
    """Return what may follow the words in `before`."""
    if not before:
        return list(VERBS)
    if before[0] not in VERBS:
        return []
    actions = [each for each in parser_for(before[0])._actions if each.help != argparse.SUPPRESS]
    for action in actions:
        awaits_its_value = before[-1] in action.option_strings and action.nargs != 0
        if awaits_its_value and action.metavar == "ID":
            return _ids(before[0], console)
        if awaits_its_value:
            return list(action.choices or ())
    if typed.startswith("-"):
        return [flag for action in actions for flag in action.option_strings]

    positional = [action for action in actions if not action.option_strings]
    offers = [str(choice) for action in positional for choice in action.choices or ()]
    if any(action.metavar == "ID" for action in positional):
        offers += _ids(before[0], console)
    return offers


def _ids(verb: str, console: Console) -> list[str]:
    """Return the rows that this verb may be meant for."""
    try:
        files = open_project(console.cwd(), lambda _: None).files
        backlog = files.backlog()
        parked = list(followups.parked(files.followups()))
    except LooptkError:
        return []
    match verb:
        case "add" | "log" | "show":
            return list(backlog.rows)
        case "undo":
            return [name for name in backlog.rows if name not in backlog.open]
        case "approve":
            return parked
        case "retry":
            return list(dict.fromkeys([*parked, *backlog.open]))
    return backlog.to_do
