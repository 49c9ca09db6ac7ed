import dataclasses
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from looptk.cli.console import Console
from looptk.commands import guard
from looptk.commands.guard import HookResult
from looptk.commands.pending_commit import PendingCommit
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
    has_a_file = options.message is not None
    if has_a_file != (options.hook == "commit-msg"):
        raise LooptkError(
            "`--hook commit-msg` needs the message's file, and nothing else takes one."
        )
    result = _judge(options, console)
    lines = [str(objection) for objection in result.objections]
    lines += [f"Set aside: {each}" for each in result.set_aside]
    facts = {"passed": not result.objections, **dataclasses.asdict(result)}
    console.result(facts, "\n".join(lines))
    return 1 if result.objections else 0


def _judge(options: Namespace, console: Console) -> HookResult:
    if options.range is not None:
        from looptk.commands import guard_range  # late: it needs pygit2, and the hooks do not

        return guard_range.judge(Repository.around(console.cwd()), options.range)
    if options.hook == "edit":
        return guard.edit(sys.stdin.buffer.read(), console.warn)
    if options.hook == "push":
        result = guard.agents_push(os.environ)
        if result.objections:
            return result

    try:
        commit = PendingCommit(console.project(), os.environ)
    except LooptkError as error:
        Repository.around(console.cwd())  # being outside a repository is still an error
        # Refusing here would also refuse the commit that fixes the set-up.
        console.warn(f"nothing was checked: {error}")
        return HookResult()
    if options.hook == "commit-msg":
        return guard.message(commit, options.message)
    if options.hook == "state":
        return guard.state_files(commit)
    if options.hook == "push":
        return guard.forced_push(commit)
    return guard.protected_paths(commit)
