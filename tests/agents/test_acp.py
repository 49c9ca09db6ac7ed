"""The ACP adapter, with a small agent that is written on the SDK."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from looptk.agents.attempt import Site, attempt
from looptk.agents.protocol import AgentStatus, Brief
from looptk.agents.sandbox import Sandbox, unavailable
from looptk.config import Agent
from looptk.process.supervisor import Supervisor

from workshop import eventually

pytestmark = pytest.mark.slow

AGENT = """
import asyncio
import acp
from acp import schema

def says(text):
    block = schema.TextContentBlock(type="text", text=text)
    return schema.AgentMessageChunk(session_update="agent_message_chunk", content=block)

class Agent:
    def on_connect(self, client):
        self.client = client
        self.cost = 0.25
        self.cancelled = asyncio.Event()

    async def initialize(self, **_):
        can = schema.AgentCapabilities(load_session=True)
        return schema.InitializeResponse(protocol_version=1, agent_capabilities=can)

    async def new_session(self, **_):
        only = schema.SessionConfigSelectOption(name="small", value="small")
        model = schema.SessionConfigOptionSelect(
            type="select", id="m", name="m", category="model", current_value="small", options=[only]
        )
        return schema.NewSessionResponse(session_id="one", config_options=[model])

    async def set_config_option(self, **_):
        raise acp.RequestError.invalid_params()

    async def load_session(self, **_):
        self.cost = 1.0
        await self.client.session_update("one", says("Replayed."))

    async def cancel(self, **_):
        open("cancelled", "w").close()
        self.cancelled.set()

    async def prompt(self, prompt, **_):
        if prompt[0].text == "Go on for ever.":
            open("started", "w").close()
            await self.cancelled.wait()
            return schema.PromptResponse(stop_reason="cancelled")
        if prompt[0].text == "Fail.":
            raise acp.RequestError(-32603, "You have hit your limit. Try again in 2 hours.")
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [schema.PermissionOption(option_id=k, name=k, kind=k) for k in kinds]
        call = schema.ToolCallUpdate(tool_call_id="1", kind="edit")
        answer = await self.client.request_permission("one", call, options)
        cost = schema.Cost(amount=self.cost, currency="USD")
        used = schema.UsageUpdate(session_update="usage_update", used=5, size=9, cost=cost)
        for update in (says(answer.outcome.option_id), used):
            await self.client.session_update("one", update)
        return schema.PromptResponse(stop_reason="end_turn")

asyncio.run(acp.run_agent(Agent()))
"""


@pytest.fixture
def supervisor():
    return Supervisor()


@pytest.fixture
def ask(shop, supervisor):
    def ask(prompt="Do it.", settings=None, sandbox=None, **brief):
        agent = Agent(use="acp", program=sys.executable, args=("-c", AGENT), **(settings or {}))
        site = Site(shop.root, shop.env, supervisor, sandbox)
        return attempt(agent, Brief("W-1", "coder", "code", 1, prompt, **brief), site).account

    return ask


def test_permissions_go_by_role_and_a_resumed_turn_counts_only_its_own_cost(ask):
    first = ask()
    second = ask(read_only=True, resume=first.conversation)
    assert (first.text, second.text) == ("allow_once", "reject_once")
    assert [each.cost for each in first.usage + second.usage] == [0.25, 0.75]
    assert first.usage[0].input_tokens is None
    assert json.loads(second.conversation)["id"] == "one"


def test_a_usage_limit_is_known_by_its_words(ask):
    account = ask("Fail.")
    assert account.status is AgentStatus.RATE_LIMITED
    assert account.retry_at


@pytest.fixture(params=["unconfined", "sandboxed"])
def sandbox(request, shop, monkeypatch):
    if request.param == "unconfined":
        return None
    monkeypatch.setenv("PATH", shop.env["PATH"])
    why_not = unavailable()
    if why_not:
        pytest.skip(why_not)
    return Sandbox(protected=())


def test_a_stop_cancels_the_turn_before_the_agent_is_ended(ask, shop, supervisor, sandbox):
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(ask, "Go on for ever.", sandbox=sandbox)
        try:
            eventually((shop.root / "started").exists)
        finally:
            supervisor.cancel.set()
    assert turn.result().status is AgentStatus.CANCELLED
    assert (shop.root / "cancelled").exists()


def test_a_model_that_the_agent_refuses_needs_a_person(ask):
    account = ask(settings={"model": "smal"})
    assert account.misconfigured
    assert "smal" in account.text


def test_a_turn_that_was_cancelled_for_its_silence_says_so(ask):
    assert "no sign of life" in ask("Go on for ever.", settings={"idle_timeout": 2}).text
