from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands.steps import Caller
from looptk.errors import LooptkError, to_get_extra


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--owner", metavar="NAME", help="who claims (default: LOOPTK_OWNER, else a name of its own)"
    )


def run(options: Namespace, console: Console) -> int:
    caller = Caller.named(options.owner)
    try:
        from looptk.mcp.server import ToolServer
    except ImportError as error:
        advice = to_get_extra("mcp")
        raise LooptkError(f"`looptk mcp` needs the MCP SDK ({error}). {advice}") from None
    ToolServer(console.cwd(), caller).serve()
    return 0
