from argparse import ArgumentParser, Namespace

from looptk.cli import options as common
from looptk.cli.console import Console
from looptk.commands import claims as answers


def arguments(parser: ArgumentParser) -> None:
    common.task(parser)
    parser.add_argument("--force", action="store_true", help="release it whoever holds it")


def run(options: Namespace, console: Console) -> int:
    answer = answers.release(console.project(), options.id, options.owner, options.force)
    if answer["released"]:
        text = f"{answer['id']} is released." + (
            f" Its work stays in {answer['worktree']}" if answer["worktree"] else ""
        )
    else:
        text = f"Nobody holds {answer['id']}." if answer["id"] else "You hold no claim."
    console.result(answer, text)
    return 0
