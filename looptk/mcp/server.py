"""Serves the tools on stdio. Each call runs in a thread, on the project as it is at that moment."""

import contextlib
import itertools
import json
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from looptk import __version__
from looptk.commands.opening import open_project
from looptk.errors import Cancelled, LooptkError, explained
from looptk.mcp.tools import TOOLS, Call, Facts
from looptk.project.run_lock import Event
from looptk.text import did_you_mean, one_line

_POLL = 0.1
_HEARTBEAT = 10


class Door:
    def __init__(self, folder: Path, owner: str) -> None:
        self._folder, self._owner = folder, owner
        self._main = folder
        self._under_way: set[threading.Event] = set()
        # A task's worktree is removed when it lands, and git will not start in a folder that is gone.
        with contextlib.suppress(LooptkError, OSError):
            self._main = open_project(folder, lambda _: None).worktrees[0].path
            os.chdir(self._main)

    def answer(
        self, name: str, arguments: Facts, observe: Callable[[Event], None], cancel: threading.Event
    ) -> tuple[Facts, bool]:
        """The `--json` object, and whether it is a refusal."""
        warnings: list[str] = []
        try:
            if name not in TOOLS:
                raise LooptkError(f"`{name}` is not a tool.{did_you_mean(name, TOOLS)}")
            given = TOOLS[name].checked(arguments)
            project = open_project(
                self._folder if self._folder.exists() else self._main, warnings.append
            )
            facts = TOOLS[name].run(Call(project, given, self._owner, observe, cancel))
        except (LooptkError, OSError, Cancelled) as error:
            facts = {"error": explained(error)}
        refused = "error" in facts or facts.get("passed") is False
        return facts | ({"warnings": warnings[-100:]} if warnings else {}), refused

    async def list_tools(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=tool.description,
                    input_schema=tool.schema,
                    annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
                )
                for name, tool in TOOLS.items()
            ]
        )

    async def call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        cancel, events = threading.Event(), queue.SimpleQueue[Event]()
        self._under_way.add(cancel)
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(_accompany, context, events, cancel)
                # The thread is waited for even when the call is cancelled, so that it puts its work away.
                facts, refused = await anyio.to_thread.run_sync(
                    self.answer, call.name, call.arguments or {}, events.put, cancel
                )
                group.cancel_scope.cancel()
        finally:
            self._under_way.discard(cancel)
        text = json.dumps(facts, ensure_ascii=False).encode(errors="replace").decode()
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=json.loads(text),
            is_error=refused,
        )

    async def _end_on_signal(self) -> None:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            number = await anext(signals)
            while self._under_way:
                for cancel in self._under_way:
                    cancel.set()
                await anyio.sleep(_POLL)
            # The SDK's thread that reads stdin cannot be interrupted, and a normal exit would wait for it.
            os._exit(128 + number)

    async def _serve(self) -> None:
        server = Server(
            "looptk",
            version=__version__,
            on_list_tools=self.list_tools,
            on_call_tool=self.call_tool,
        )
        async with stdio_server() as (reading, writing), anyio.create_task_group() as group:
            group.start_soon(self._end_on_signal)
            await server.run(reading, writing, server.create_initialization_options())
            group.cancel_scope.cancel()

    def serve(self) -> None:
        anyio.run(self._serve)


async def _accompany(
    context: ServerRequestContext[Any], events: "queue.SimpleQueue[Event]", cancel: threading.Event
) -> None:
    """Pass a call's events on as progress, and its cancellation back to its thread."""
    steps, latest, said = itertools.count(1), "working", time.monotonic()
    try:
        while True:
            await anyio.sleep(_POLL)
            news = [events.get() for _ in range(events.qsize())]
            lines = [one_line(f"{event.task} {event.text}", 400) for event in news if event.text]
            # A suite can be silent for longer than a client waits.
            if not lines and time.monotonic() - said > _HEARTBEAT:
                lines = [latest]
            for line in lines:
                await context.session.report_progress(next(steps), message=line)
                latest, said = line, time.monotonic()
    finally:
        cancel.set()
