import contextlib
import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from looptk.cli.console import Console
from looptk.commands.opening import open_project
from looptk.commands.steps import Caller
from looptk.errors import LooptkError
from looptk.project import server_names


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--owner", metavar="NAME", help="who claims (default: LOOPTK_OWNER, else a name of its own)"
    )


def run(options: Namespace, console: Console) -> int:
    caller = Caller.named(options.owner)
    try:
        from looptk.mcp.server import ToolServer
    except ImportError as error:
        advice = "Run: pip install 'looptk[mcp]'"
        raise LooptkError(f"`looptk mcp` needs the MCP SDK ({error}). {advice}") from None
    with contextlib.ExitStack() as stack:
        if not caller.is_stated:
            caller = replace(caller, owner=_own_name(stack, console, caller.owner))
        ToolServer(console.cwd(), caller).serve()
    return 0


def _own_name(stack: contextlib.ExitStack, console: Console, user: str) -> str:
    try:
        project = open_project(console.cwd(), lambda _: None)
        return stack.enter_context(server_names.held_for(project, user))
    except (LooptkError, OSError):  # each call will say what is wrong, until that is mended
        return f"{user}-mcp-{os.urandom(3).hex()}"
