"""Claim markers made and removed by `rtmx mcp-server --stdio`, through the official MCP SDK.

The SDK is an extra, and takes a second to import, so that waits until there is a call to make.
"""

import asyncio
import importlib
import logging
import os
import shlex
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from looptk import __version__, log
from looptk.errors import to_get_extra
from looptk.state.claims import Claim, Markers
from looptk.text import one_line, slug

PATIENCE = 10.0
"""Seconds for a whole exchange, which holds looptk's lock."""
_NOT_MCP = "its answer is not MCP"

# With no handler, Python would print the SDK's traceback for what looptk says in one warning.
for _sdk_logger in ("mcp", "client"):
    logging.getLogger(_sdk_logger).addHandler(logging.NullHandler())


class Unusable(Exception):
    """The server gave no answer that can be relied on."""


def call(command: str, folder: Path, tool: str, **arguments: str) -> str | None:
    """Call one tool and return its refusal, if any.

    Each call has a server of its own, which has ended by the time this returns. So none outlives
    the lock, or writes a marker after it was given up on.
    """
    try:
        argv = [*shlex.split(command), "mcp-server", "--stdio"]
    except ValueError as error:
        raise Unusable(f"it cannot be started: {error}") from None

    began = time.monotonic()
    status = "did not finish"
    try:
        # In a thread of its own, since the caller's may be running an event loop already.
        with ThreadPoolExecutor(max_workers=1) as thread:
            exchange = _exchange(argv, folder, tool, arguments)
            refusal = thread.submit(asyncio.run, exchange).result()
        status = f"{tool} done" if refusal is None else f"{tool} refused"
        return refusal
    except Exception as error:
        status = one_line(_explained(error), 200)
        raise Unusable(status) from None
    finally:
        log.command(argv, folder, time.monotonic() - began, status)


async def _exchange(
    argv: list[str], folder: Path, tool: str, arguments: dict[str, str]
) -> str | None:
    import anyio
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.types import Implementation, TextContent

    server = StdioServerParameters(command=argv[0], args=argv[1:], cwd=folder, env=dict(os.environ))
    # Cancelled when the time is up, or at the first line that is not MCP, which the SDK would skip.
    waiting = anyio.move_on_after(PATIENCE)
    why_cancelled = f"no answer in {PATIENCE:g} s"

    async def give_up_on_garbage(message: object) -> None:
        nonlocal why_cancelled
        if isinstance(message, Exception):
            why_cancelled = _NOT_MCP
            waiting.cancel()

    result = None
    with open(os.devnull, "w") as nowhere, waiting:
        client = Client(
            stdio_client(server, errlog=nowhere),
            client_info=Implementation(name="looptk", version=__version__),
            mode="legacy",  # rtmx knows only the `initialize` handshake
            validate_tool_results=False,
            message_handler=give_up_on_garbage,
        )
        async with client:
            result = await client.call_tool(tool, arguments)

    if result is None:
        raise Unusable(why_cancelled)
    if not result.is_error:
        return None
    if not result.content or not isinstance(result.content[0], TextContent):
        raise Unusable(_NOT_MCP)
    return result.content[0].text


def _explained(error: Exception) -> str:
    """Say in a few words why an exchange failed."""
    from mcp.shared.exceptions import ConnectionClosedError, MCPError

    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError):
        return "it ended without an answer"
    if isinstance(error, OSError):
        return f"it cannot be started: {error.strerror}"
    # A RuntimeError is how the SDK rejects the server's version of the protocol.
    if isinstance(error, Unusable | MCPError | RuntimeError):
        return str(error)
    return _NOT_MCP


def _has_the_sdk() -> bool:
    try:
        importlib.import_module("mcp.client.client")
    except ImportError:
        return False
    return True


class ServedMarkers(Markers):
    """Markers that rtmx's server writes.

    rtmx's command line cannot claim or release one id, so what the server fails to do is done on
    the files.
    """

    def __init__(
        self, home: Path, requirements: str, command: str, warn: Callable[[str], None]
    ) -> None:
        super().__init__(home, requirements)
        self._home = home
        self._command = command
        self._warn = warn
        self._given_up = False

    def publish(self, claim: Claim) -> None:
        if self._can_serve(claim.id) and self._claim_through_server(claim):
            return
        super().publish(claim)

    def remove(self, name: str) -> None:
        holder = self.read().get(name)
        if holder and self._can_serve(name):
            # A refusal is no fault: rtmx cannot release a marker that is empty or in its other
            # folder.
            self._call("release", holder)
            remaining = self.read().get(name)
            if not remaining or remaining.owner != holder.owner:
                return
        super().remove(name)

    def _can_serve(self, name: str) -> bool:
        # rtmx joins the id to its folder as it is.
        if self._given_up or slug(name) != name:
            return False
        if not _has_the_sdk():
            self._give_up(
                "`rtmx.transport: mcp` needs the MCP SDK, so looptk writes rtmx's claim files "
                f"itself. {to_get_extra('mcp')}, or set `rtmx.transport: files`."
            )
            return False
        return True

    def _claim_through_server(self, claim: Claim) -> bool:
        """Return whether the server wrote the marker. Raises FileExistsError if it is another's."""
        refusal = self._call("claim", claim)
        holder = self.read().get(claim.id)
        if holder:
            # The file decides: a server can die between writing it and saying so.
            if holder.owner == claim.owner and (refusal is None or self._given_up):
                return True
            raise FileExistsError(claim.id)
        if refusal is None:
            self._call("release", claim)
        elif refusal.startswith(f"{claim.id} already claimed"):
            raise FileExistsError(claim.id)
        self._give_up_on_server(refusal or f"it does not keep its claims in {self.folder}")
        return False

    def _call(self, tool: str, claim: Claim) -> str | None:
        """Call a tool, and return its refusal or why the server failed. None is success."""
        try:
            return call(self._command, self._home, tool, req_id=claim.id, agent_id=claim.owner)
        except Unusable as error:
            self._give_up_on_server(str(error))
            return str(error)

    def _give_up_on_server(self, why: str) -> None:
        self._give_up(
            f"`{self._command} mcp-server` cannot be used ({one_line(why, 200)}), so looptk writes "
            "rtmx's claim files itself. Fix `rtmx.command`, or set `rtmx.transport: files`."
        )

    def _give_up(self, warning: str) -> None:
        if not self._given_up:
            self._warn(warning)
        self._given_up = True
