import os
from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.errors import LooptkError
from looptk.project import claims as claiming


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--owner", metavar="NAME", help="who claims (default: LOOPTK_OWNER, else a name of its own)"
    )


def run(options: Namespace, console: Console) -> int:
    owner = claiming.owner_named(options.owner)
    if options.owner is None and not os.environ.get("LOOPTK_OWNER"):
        # Not the pid, which repeats in containers.
        owner += f"-mcp-{os.urandom(3).hex()}"
    try:
        from looptk.mcp.server import Door
    except ImportError as error:
        raise LooptkError(
            f"`looptk mcp` needs the MCP SDK ({error}). Run: pip install 'looptk[mcp]'"
        ) from None
    Door(console.cwd(), owner).serve()
    return 0
