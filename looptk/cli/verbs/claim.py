import shlex
from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands import claims


def arguments(parser: ArgumentParser) -> None:
    add_task(parser, default="the one you hold, else the next that is ready")
    parser.add_argument("--no-worktree", action="store_true", help="claim the row only")


def run(options: Namespace, console: Console) -> int:
    answer = claims.claim(console.project(), options.id, options.owner, not options.no_worktree)
    state = "still claimed" if answer["reattached"] else "claimed"
    lines = [f"{answer['id']} is {state} by {answer['owner']}."]
    if answer["worktree"]:
        lines.append(f"  cd {shlex.quote(answer['worktree'])}")
        lines.append("Work there; `looptk check` tests it and `looptk verify` lands it.")
    console.result(answer, "\n".join(lines))
    return 0
