import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from looptk.cli.console import Console
from looptk.commands.steps import Caller
from looptk.errors import LooptkError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--owner", metavar="NAME", help="who claims (default: LOOPTK_OWNER, else a name of its own)"
    )


def run(options: Namespace, console: Console) -> int:
    caller = Caller.named(options.owner)
    if not caller.is_stated:
        # Two servers must not share a claim, and a pid repeats in containers.
        caller = replace(caller, owner=f"{caller.owner}-mcp-{os.urandom(3).hex()}")
    try:
        from looptk.mcp.server import ToolServer
    except ImportError as error:
        advice = "Run: pip install 'looptk[mcp]'"
        raise LooptkError(f"`looptk mcp` needs the MCP SDK ({error}). {advice}") from None
    ToolServer(console.cwd(), caller).serve()
    return 0
