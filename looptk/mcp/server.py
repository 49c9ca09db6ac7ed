"""Serves the tools on stdio. Each call runs in a thread, on the project as it is at that moment."""

import contextlib
import itertools
import json
import os
import queue
import signal
import threading
import time
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from looptk import __version__, crash_report
from looptk.commands.opening import open_project
from looptk.commands.steps import Caller
from looptk.errors import Cancelled, LooptkError, explained
from looptk.mcp.tools import TOOLS, Call, Facts
from looptk.project.run_lock import Event, Observer
from looptk.project.server_names import ServerName
from looptk.text import did_you_mean, one_line

_POLL = 0.1
_HEARTBEAT = 10
_MOST_WARNINGS = 100


class ToolServer:
    def __init__(self, folder: Path, caller: Caller) -> None:
        """`caller` is who asks, in a call that names no owner."""
        self._folder = folder
        self._caller = caller
        self._name = ServerName(caller.owner)
        self._main_worktree = folder
        self._under_way: set[threading.Event] = set()
        """For each call, the event that cancels it."""
        # A task's worktree goes when it lands, and git will not start in a folder that is gone.
        with contextlib.suppress(LooptkError, OSError):
            self._main_worktree = open_project(folder, lambda _: None).main_worktree
            os.chdir(self._main_worktree)

    def serve(self) -> None:
        anyio.run(self._serve)

    async def _serve(self) -> None:
        server = Server(
            "looptk",
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        async with stdio_server() as (reading, writing), anyio.create_task_group() as group:
            group.start_soon(self._end_on_signal)
            await server.run(reading, writing, server.create_initialization_options())
            group.cancel_scope.cancel()

    async def _list_tools(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
            )
            for name, tool in TOOLS.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        cancel = threading.Event()
        events = queue.SimpleQueue[Event]()
        self._under_way.add(cancel)
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(_relay_progress, context, events, cancel)
                # The thread is waited for even after a cancellation, so that it puts its work away.
                facts = await anyio.to_thread.run_sync(
                    self._answer, call.name, call.arguments or {}, events.put, cancel
                )
                group.cancel_scope.cancel()
        finally:
            self._under_way.discard(cancel)
        text = json.dumps(facts, ensure_ascii=False).encode(errors="replace").decode()
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=json.loads(text),
            is_error="error" in facts or facts.get("passed") is False,
        )

    def _answer(
        self, name: str, arguments: Facts, observe: Observer, cancel: threading.Event
    ) -> Facts:
        """Run a tool, and return the object that its verb prints with `--json`."""
        warnings: list[str] = []
        try:
            if name not in TOOLS:
                raise LooptkError(f"`{name}` is not a tool.{did_you_mean(name, TOOLS)}")
            given = TOOLS[name].checked(arguments)
            folder = self._folder if self._folder.exists() else self._main_worktree
            project = open_project(folder, warnings.append)
            call = Call(project, given, self._caller, self._name, observe, cancel)
            facts = TOOLS[name].run(call)
        except (LooptkError, Cancelled) as error:
            facts = {"error": explained(error)}
        except (Exception, SystemExit) as error:  # a plugin may call `sys.exit`
            facts = crash_report.facts(error)
        if warnings:
            facts["warnings"] = warnings[-_MOST_WARNINGS:]
        return facts

    async def _end_on_signal(self) -> None:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            number = await anext(signals)
            while self._under_way:
                for cancel in self._under_way:
                    cancel.set()
                await anyio.sleep(_POLL)
            # A normal exit would wait for the SDK's reader of stdin, which cannot be interrupted.
            os._exit(128 + number)


async def _relay_progress(
    context: ServerRequestContext[Any], events: "queue.SimpleQueue[Event]", cancel: threading.Event
) -> None:
    """Pass a call's events on as progress, and its cancellation back to its thread."""
    steps = itertools.count(1)
    last_line = "working"
    last_sent = time.monotonic()
    try:
        while True:
            await anyio.sleep(_POLL)
            news = [events.get() for _ in range(events.qsize())]
            lines = [one_line(f"{event.task} {event.text}", 400) for event in news if event.text]
            # A suite can be silent for longer than a client waits.
            if not lines and time.monotonic() - last_sent > _HEARTBEAT:
                lines = [last_line]
            for line in lines:
                await context.session.report_progress(next(steps), message=line)
                last_line = line
                last_sent = time.monotonic()
    finally:
        cancel.set()
