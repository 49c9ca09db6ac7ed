"""Codex."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from looptk.agents.adapters import bookmarks, events, failures
from looptk.agents.adapters.bookmarks import Bookmark
from looptk.agents.adapters.events import Event, part, word
from looptk.agents.adapters.launching import api_key, option, own_folder
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.agents.usage import Usage, amount, since, spent, total, uncached
from looptk.config import Agent
from looptk.process.supervisor import Finished

_ENDPOINT_KEY = "LOOPTK_ENDPOINT_KEY"


class Codex(Adapter):
    program = "codex"
    install = "npm install --global @openai/codex"
    folders = (".codex",)

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        resumed = bookmarks.read(brief.resume)
        argv = [agent.program or self.program, "exec", "--json", "--skip-git-repo-check"]
        argv += _permissions(agent, brief, cwd)
        argv += _setting("features.unbounded_connection_retries", False)
        added = {}
        if agent.endpoint:
            argv += _provider(agent)
            added[_ENDPOINT_KEY] = api_key(agent, env)
        elif agent.key_env:
            added["CODEX_API_KEY"] = api_key(agent, env)
        argv += option("--model", agent.model)
        argv += agent.args
        argv += option("resume", resumed.id)
        argv.append("-")
        home = own_folder(env, "CODEX_HOME", ".codex")
        return _Run(Launch(tuple(argv), added), home, resumed)


def _permissions(agent: Agent, brief: Brief, cwd: Path) -> list[str]:
    if brief.read_only:
        return ["--sandbox", "read-only"]
    if agent.skip_permissions:
        return ["--dangerously-bypass-approvals-and-sandbox"]
    # Tests may open a port, and the checkout's repository is the agent's own to use.
    sockets = _setting("sandbox_workspace_write.network_access", True)
    own_git = ["--add-dir", str(cwd / ".git")] if (cwd / ".git").is_dir() else []
    return ["--sandbox", "workspace-write", *sockets, *own_git]


def _provider(agent: Agent) -> list[str]:
    """Return the arguments that define the endpoint as a model provider, and choose it."""
    provider = {
        "name": "looptk",
        "base_url": agent.endpoint,
        "wire_api": "responses",
        "request_max_retries": 1,
        "stream_max_retries": 0,
    }
    if agent.key_env:
        provider["env_key"] = _ENDPOINT_KEY
    arguments = _setting("model_provider", "looptk")
    for name, value in provider.items():
        arguments += _setting(f"model_providers.looptk.{name}", value)
    return arguments


def _setting(name: str, value: object) -> list[str]:
    return ["-c", f"{name}={json.dumps(value, ensure_ascii=False)}"]


class _Run(events.Run):
    def __init__(self, launch: Launch, home: Path, resumed: Bookmark) -> None:
        super().__init__(launch)
        self._home = home
        self._resumed = resumed
        self._is_complete = False
        self._used: Event = {}
        self._text = ""
        self._error = ""

    def take(self, event: Event) -> None:
        match event["type"]:
            case "thread.started":
                self.identify(word(event, "thread_id"))
            case "item.completed" if part(event, "item").get("type") == "agent_message":
                self._text = word(event["item"], "text")
            case "turn.completed":
                self._is_complete = True
                self.has_answered = True
                self._used = part(event, "usage")
                self._error = ""
            case "turn.failed":
                self._is_complete = False
                self.has_answered = True
                self._error = word(part(event, "error"), "message")
            case "error":
                self._error = word(event, "message")

    def account(self, finished: Finished) -> Account:
        before = self._resumed.usage if self.id == self._resumed.id else ()
        totals = spent([self._totals()])
        usage = spent(since(total(before), now) for now in totals)
        conversation = bookmarks.write(self.id, totals or before)
        return replace(self._outcome(finished), usage=usage, conversation=conversation)

    def _outcome(self, finished: Finished) -> Account:
        if self._is_complete and finished.succeeded:
            return Account(AgentStatus.COMPLETE, self._text)
        if self._error:
            return failures.account_of(self._error)
        return self.unexplained(finished)

    def _totals(self) -> Usage:
        """Return the conversation's usage so far.

        Only the transcript names the model, and counts a turn that did not complete.
        """
        model = ""
        recorded: Event = {}
        for record in self._transcript():
            if record.get("type") == "turn_context":
                model = word(part(record, "payload"), "model")
            else:
                recorded = part(record, "payload", "info", "total_token_usage") or recorded
        used = self._used or recorded
        read = amount(used.get("cached_input_tokens"))
        written = amount(used.get("cache_write_input_tokens"))
        return Usage(
            model or None,
            input_tokens=uncached(used.get("input_tokens"), read, written),
            output_tokens=amount(used.get("output_tokens")),
            cache_read_tokens=read,
            cache_write_tokens=written,
        )

    def _transcript(self) -> Iterator[Event]:
        if self.id:
            yield from events.records(self._home.glob(f"sessions/*/*/*/*-{self.id}.jsonl"))


ADAPTER: Adapter = Codex()
