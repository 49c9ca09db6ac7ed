import dataclasses
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from looptk.cli.console import Console
from looptk.commands import guard as hooks
from looptk.commands import pre_tool
from looptk.commands.guard import HookResult, PendingCommit
from looptk.errors import LooptkError
from looptk.git.repository import Repository


def arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--range", metavar="A..B", help="judge B's commits with the policy of A, not what is staged"
    )
    what.add_argument(
        "--hook",
        choices=("state", "commit-msg", "push", "edit"),
        help="act as one of the other hooks",
    )
    parser.add_argument(
        "message", nargs="?", type=Path, metavar="FILE", help="the message, for --hook commit-msg"
    )


def run(options: Namespace, console: Console) -> int:
    if (options.hook == "commit-msg") != (options.message is not None):
        raise LooptkError(
            "`--hook commit-msg` needs the message's file, and nothing else takes one."
        )
    verdict = _verdict(options, console)
    lines = [*map(str, verdict.objections), *(f"Set aside: {each}" for each in verdict.set_aside)]
    console.result(
        {"passed": not verdict.objections, **dataclasses.asdict(verdict)}, "\n".join(lines)
    )
    return 1 if verdict.objections else 0


def _verdict(options: Namespace, console: Console) -> HookResult:
    if options.range is not None:
        return hooks.between(Repository.around(console.cwd()), options.range)
    if options.hook == "edit":
        return pre_tool.judge(sys.stdin.buffer.read(), console.warn)
    if options.hook == "push" and (verdict := hooks.agents_push(os.environ)).objections:
        return verdict
    try:
        attempt = PendingCommit(console.project(), os.environ)
    except LooptkError as error:
        # Being outside a repository is still an error.
        Repository.around(console.cwd())
        # Refusing here would also refuse the commit that mends the set-up.
        console.warn(f"nothing was checked: {error}")
        return HookResult()
    if options.hook == "commit-msg":
        return hooks.message(attempt, options.message)
    return {None: hooks.protected, "state": hooks.state, "push": hooks.forced_push}[options.hook](
        attempt
    )
