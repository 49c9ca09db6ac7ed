from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands import claims


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)
    parser.add_argument("--force", action="store_true", help="release it whoever holds it")


def run(options: Namespace, console: Console) -> int:
    answer = claims.release(console.project(), options.id, options.owner, options.force)
    console.result(answer, _text(answer))
    return 0


def _text(answer: dict[str, Any]) -> str:
    if not answer["id"]:
        return "You hold no claim."
    if not answer["released"]:
        return f"Nobody holds {answer['id']}."
    if answer["worktree"]:
        return f"{answer['id']} is released. Its work stays in {answer['worktree']}"
    return f"{answer['id']} is released."
