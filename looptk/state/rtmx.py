"""Claim markers made and removed by `rtmx mcp-server --stdio`."""

import contextlib
import itertools
import json
import os
import selectors
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from looptk import __version__
from looptk.state.claims import Claim, Markers
from looptk.text import one_line, slug

PATIENCE = 10.0
"""Seconds for a whole exchange, which holds looptk's lock."""
_LONGEST = 1 << 20


class Unusable(Exception):
    pass


class _Connection:
    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self._to, self._from = server.stdin.fileno(), server.stdout.fileno()
        os.set_blocking(self._to, False)
        self._deadline = time.monotonic() + PATIENCE
        self._ids, self._unread = itertools.count(1), b""

    def _await(self, descriptor: int, event: int) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(descriptor, event)
            if (left := self._deadline - time.monotonic()) <= 0 or not selector.select(left):
                raise Unusable(f"no answer in {PATIENCE:g} s")

    def send(self, **message: object) -> None:
        data = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        while data:
            self._await(self._to, selectors.EVENT_WRITE)
            data = data[os.write(self._to, data) :]

    def _line(self) -> bytes:
        while b"\n" not in self._unread:
            self._await(self._from, selectors.EVENT_READ)
            if not (more := os.read(self._from, 1 << 16)):
                raise Unusable("it ended without an answer")
            if len(self._unread) > _LONGEST:
                raise Unusable("its answer is over 1 MB")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    def ask(self, method: str, **params: object) -> Any:
        self.send(id=(number := next(self._ids)), method=method, params=params)
        while (reply := json.loads(self._line())).get("id") != number:
            pass
        if "error" in reply:
            raise Unusable(str(reply["error"]["message"]))
        return reply["result"]


def call(command: str, folder: Path, tool: str, **arguments: str) -> str | None:
    """Call one tool, in a server of its own so that none outlives the lock. Returns its refusal, if any."""
    # A file, unlike a pipe, never fills up and stalls the server.
    with tempfile.TemporaryFile() as log:
        try:
            argv = [*shlex.split(command), "mcp-server", "--stdio"]
            server = subprocess.Popen(
                argv,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Unusable(f"it cannot be started: {getattr(error, 'strerror', error)}") from None
        with server:
            try:
                connection, client = _Connection(server), {"name": "looptk", "version": __version__}
                connection.ask(
                    "initialize", protocolVersion="2024-11-05", capabilities={}, clientInfo=client
                )
                connection.send(method="notifications/initialized")
                result = connection.ask("tools/call", name=tool, arguments=arguments)
                return str(result["content"][0]["text"]) if result.get("isError") else None
            except BrokenPipeError:
                raise Unusable("it ended without an answer") from None
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise Unusable("its answer is not MCP") from None
            finally:
                # It writes the marker before it answers, and after a failure it must not write one later.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(server.pid, signal.SIGKILL)


class ServedMarkers(Markers):
    """rtmx's command line cannot claim or release one id, so what its server fails to do is done on the files."""

    def __init__(
        self, home: Path, requirements: str, command: str, warn: Callable[[str], None]
    ) -> None:
        super().__init__(home, requirements)
        self._home, self._command, self._warn = home, command, warn
        self._given_up = False

    def _serves(self, name: str) -> bool:
        # rtmx joins the id to its folder as it is.
        return not self._given_up and slug(name) == name

    def _give_up(self, why: object) -> None:
        if not self._given_up:
            self._warn(
                f"`{self._command} mcp-server` is of no use ({one_line(str(why), 200)}), so looptk writes rtmx's claim"
                " files itself. Mend `rtmx.command`, or set `rtmx.transport: files`."
            )
        self._given_up = True

    def _call(self, tool: str, claim: Claim) -> str | None:
        try:
            return call(self._command, self._home, tool, req_id=claim.id, agent_id=claim.owner)
        except Unusable as error:
            self._give_up(error)
            return str(error)

    def publish(self, claim: Claim) -> None:
        if self._serves(claim.id):
            refusal = self._call("claim", claim)
            if holder := self.read().get(claim.id):
                # The file decides: a server can die between writing it and saying so.
                if holder.owner == claim.owner and (refusal is None or self._given_up):
                    return
                raise FileExistsError(claim.id)
            if refusal is None:
                self._call("release", claim)
            elif refusal.startswith(f"{claim.id} already claimed"):
                raise FileExistsError(claim.id)
            self._give_up(refusal or f"it does not keep its claims in {self.folder}")
        super().publish(claim)

    def remove(self, name: str) -> None:
        if self._serves(name) and (holder := self.read().get(name)):
            # A refusal is no fault: rtmx cannot release a marker that is empty or in its other folder.
            self._call("release", holder)
            now = self.read().get(name)
            if not now or now.owner != holder.owner:
                return
        super().remove(name)
