"""opencode."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

from looptk.agents.adapters import bookmarks, events, failures
from looptk.agents.adapters.events import Event, part, word
from looptk.agents.adapters.launching import api_key, option
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.agents.usage import Usage, amount, spent, total
from looptk.config import Agent
from looptk.process.supervisor import Ending, Finished

_LOGS_A_FAILED_CALL = r'^timestamp=.* message="stream error".* error\.error="(.*)"'
_DENIED = {"webfetch": "deny", "websearch": "deny", "external_directory": "deny"}


class Opencode(Adapter):
    program = "opencode"
    install = "npm install --global opencode-ai"
    folders = (
        ".config/opencode",
        ".cache/opencode",
        ".local/share/opencode",
        ".local/state/opencode",
    )

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        config = events.parsed(env.get("OPENCODE_CONFIG_CONTENT", ""))
        config["permission"] = _permissions(agent, brief, part(config, "permission"))
        config["provider"] = _providers(agent, part(config, "provider"))
        model = agent.model
        if agent.endpoint:
            model = f"looptk/{_model_at_endpoint(agent)}"
            config["small_model"] = model
        argv = [agent.program or self.program, "run", "--format", "json"]
        # Only its log shows that it is sleeping through a `retry-after`.
        argv += ["--print-logs", "--log-level", "ERROR"]
        # A title saves the model call that would make one up.
        argv += ["--title", f"looptk {brief.task}"]
        argv += option("--model", model)
        argv += option("--session", bookmarks.read(brief.resume).id)
        argv += agent.args
        added = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "LOOPTK_ENDPOINT_KEY": api_key(agent, env),
            # It takes its folder from this.
            "PWD": str(cwd),
        }
        return _Run(Launch(tuple(argv), added), agent.model)


def _permissions(agent: Agent, brief: Brief, persons: Event) -> Event:
    if brief.read_only:
        return {**_DENIED, **persons, "edit": "deny", "bash": "deny"}
    if agent.skip_permissions:
        return {"*": "allow"}
    return {**_DENIED, **persons, "edit": "allow", "bash": "allow"}


def _providers(agent: Agent, persons: Event) -> Event:
    """Return the person's providers, and the one that `endpoint` or `key_env` calls for."""
    providers = dict(persons)
    options = {"apiKey": "{env:LOOPTK_ENDPOINT_KEY}"}
    if agent.endpoint:
        providers["looptk"] = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {**options, "baseURL": agent.endpoint},
            "models": {_model_at_endpoint(agent): {}},
        }
    elif agent.key_env and agent.model:
        provider = agent.model.partition("/")[0]
        providers.setdefault(provider, {"options": options})
    return providers


def _model_at_endpoint(agent: Agent) -> str:
    # It cannot choose among an endpoint's models, and with none would turn to another provider.
    return agent.model or "default"


class _Run(events.Run):
    def __init__(self, launch: Launch, model: str | None) -> None:
        super().__init__(launch)
        self._usage = Usage(model)
        self._error: Event = {}
        self._text = ""
        self._finish_reason = ""

    def take(self, event: Event) -> None:
        self.identify(word(event, "sessionID"))
        piece = part(event, "part")
        match event["type"]:
            case "step_start":
                self._text = ""
                self._finish_reason = ""
                self.has_answered = False
            case "text":
                self._text = word(piece, "text")
            case "step_finish":
                self._finish_reason = word(piece, "reason")
                self.has_answered = self._finish_reason == "stop"
                self._usage = total([self._usage, _usage(piece)], self._usage.model)
            case "error":
                self._error = self._error or part(event, "error")

    def account(self, finished: Finished) -> Account:
        usage = spent([self._usage])
        return replace(self._outcome(finished), usage=usage, conversation=bookmarks.write(self.id))

    def _outcome(self, finished: Finished) -> Account:
        if self._error:
            return _failure(self._error)
        if self._finish_reason == "stop" and finished.succeeded:
            return Account(AgentStatus.COMPLETE, self._text)
        retrying = re.search(_LOGS_A_FAILED_CALL, finished.output.strip().rpartition("\n")[2])
        if retrying and finished.ending is not Ending.EXITED:
            account = failures.account_of(retrying[1])
            is_for_a_person = account.misconfigured
            return account if is_for_a_person else replace(account, status=AgentStatus.RATE_LIMITED)
        return self.unexplained(finished)


def _failure(error: Event) -> Account:
    name = word(error, "name")
    data = part(error, "data")
    http = data.get("statusCode")
    if name == "ProviderAuthError":
        http = HTTPStatus.UNAUTHORIZED
    return failures.account_of(word(data, "message") or name, http)


def _usage(step: Event) -> Usage:
    tokens = part(step, "tokens")
    cache = part(tokens, "cache")
    output = amount(tokens.get("output"))
    if output is not None:
        output += amount(tokens.get("reasoning")) or 0
    return Usage(
        input_tokens=amount(tokens.get("input")),
        output_tokens=output,
        cache_read_tokens=amount(cache.get("read")),
        cache_write_tokens=amount(cache.get("write")),
        # It reports 0 for a model whose price it does not know.
        cost=amount(step.get("cost")) or None,
    )


ADAPTER: Adapter = Opencode()
