from argparse import ArgumentParser, Namespace

from looptk.cli import options as common
from looptk.cli.console import Console
from looptk.commands import claims as answers


def arguments(parser: ArgumentParser) -> None:
    common.task(parser, default="the one you hold, else the next that is ready")
    parser.add_argument("--no-worktree", action="store_true", help="claim the row only")


def run(options: Namespace, console: Console) -> int:
    answer = answers.claim(console.project(), options.id, options.owner, not options.no_worktree)
    lines = [f"{answer['id']} is {'still ' * answer['reattached']}claimed by {answer['owner']}."]
    if answer["worktree"]:
        import shlex

        lines += [
            f"  cd {shlex.quote(answer['worktree'])}",
            "Work there; `looptk check` tests it and `looptk verify` lands it.",
        ]
    console.result(answer, "\n".join(lines))
    return 0
