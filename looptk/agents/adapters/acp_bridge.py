"""A program that takes an ACP agent through one turn, and prints one JSON event a line.

So the agent is supervised like any other. The arguments are the orders, as JSON, and the agent's
command line, with any sandbox. The prompt is on stdin.
"""

import asyncio
import contextlib
import json
import os
import signal
import sys
from http import HTTPStatus
from typing import Any, cast

import acp
from acp import schema

_ONLY_LOOKS = ("read", "search", "think")
_LONGEST_LINE = 64 << 20


def _emit(kind: str, **facts: object) -> None:
    sys.stdout.write(json.dumps({"type": kind, **facts}) + "\n")
    sys.stdout.flush()


class _Client:
    """It offers no files and no terminal: the agent uses its own."""

    def __init__(self, is_read_only: bool) -> None:
        self.is_in_the_turn = False
        """Before that, updates are a replay of an earlier one."""
        self._is_read_only = is_read_only

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Never "always", which an agent may write into the person's settings."""
        is_allowed = not self._is_read_only or tool_call.kind in _ONLY_LOOKS
        wanted = "allow_once" if is_allowed else "reject_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, update: object, **_: Any) -> None:
        if not self.is_in_the_turn:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                _emit("message", text=text)
            case schema.ToolCallStart(title=title):
                _emit("tool", title=title)
            case schema.UsageUpdate(cost=schema.Cost(amount=dollars, currency="USD")) if dollars:
                _emit("cost", dollars=dollars)
            case _:
                _emit("life")


async def _session(agent: acp.Agent, resume: str) -> tuple[str, list[Any]]:
    """Return the session, which is a new one if the old cannot be had, and its options."""
    started = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    can = started.agent_capabilities or schema.AgentCapabilities()
    where: dict[str, Any] = {"cwd": os.getcwd(), "mcp_servers": []}
    with contextlib.suppress(acp.RequestError):
        if resume and can.session_capabilities and can.session_capabilities.resume:
            resumed = await agent.resume_session(session_id=resume, **where)
            return resume, list(resumed.config_options or ())
        if resume and can.load_session:
            loaded = await agent.load_session(session_id=resume, **where)
            return resume, list((loaded and loaded.config_options) or ())
    new = await agent.new_session(**where)
    return new.session_id, list(new.config_options or ())


async def _model(agent: acp.Agent, session: str, options: list[Any], wanted: str | None) -> str:
    """Choose the model, where the agent offers that. Returns the one in use, if that is known."""
    for option in options:
        if option.category == "model":
            if wanted and wanted != option.current_value:
                await agent.set_config_option(config_id=option.id, session_id=session, value=wanted)
            return str(wanted or option.current_value)
    return ""


async def _turn(agent: acp.Agent, client: _Client, orders: dict[str, Any], prompt: str) -> None:
    session, options = await _session(agent, orders["resume"])
    try:
        model = await _model(agent, session, options, orders["model"])
    except acp.RequestError as error:
        message = f"it does not take the model {orders['model']}: {error}"
        _emit("error", code=HTTPStatus.NOT_FOUND, message=message)
        return
    _emit("session", id=session, model=model)

    cancellations = []
    asyncio.get_running_loop().add_signal_handler(
        signal.SIGTERM, lambda: cancellations.append(asyncio.create_task(agent.cancel(session)))
    )
    client.is_in_the_turn = True
    block = schema.TextContentBlock(type="text", text=prompt)
    answer = await agent.prompt(session_id=session, prompt=[block])
    if not cancellations:  # else it would pass for a result that came in time
        _emit("end", reason=answer.stop_reason)


async def _main(orders: dict[str, Any], argv: list[str], prompt: str) -> int:
    client = _Client(orders["read_only"])
    spawning = acp.spawn_agent_process(
        cast(acp.Client, client), *argv, env=os.environ, transport_kwargs={"limit": _LONGEST_LINE}
    )
    try:
        async with spawning as (agent, _):
            await _turn(cast(acp.Agent, agent), client, orders, prompt)
    except acp.RequestError as error:
        details = json.dumps(error.data) if error.data else ""
        _emit("error", code=error.code, message=f"{error} {details}".strip())
    except OSError as error:
        sys.stderr.write(f"{argv[0]} could not be started, or hung up: {error}\n")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(
        asyncio.run(_main(json.loads(sys.argv[1]), sys.argv[2:], sys.stdin.buffer.read().decode()))
    )
