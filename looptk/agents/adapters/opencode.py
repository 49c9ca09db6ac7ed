"""opencode."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from looptk.agents.adapters import events
from looptk.agents.adapters.events import Event, option, part, word
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.agents.usage import Usage, amount, total
from looptk.config import Agent
from looptk.process.supervisor import Finished


class _Run(events.Run):
    def __init__(self, launch: Launch, model: str | None) -> None:
        super().__init__(launch)
        self._usage = Usage(model)
        self._error: Event = {}
        self._text = self._reason = ""

    def take(self, event: Event) -> None:
        self.identify(word(event, "sessionID"))
        piece = part(event, "part")
        match event["type"]:
            case "step_start":
                self._text = self._reason = ""
            case "text":
                self._text = word(piece, "text")
            case "step_finish":
                self._reason = word(piece, "reason")
                self._usage = total([self._usage, _usage(piece)], self._usage.model)
            case "error":
                self._error = self._error or part(event, "error")

    def account(self, finished: Finished) -> Account:
        if self._error:
            name, data = word(self._error, "name"), part(self._error, "data")
            http = 401 if name == "ProviderAuthError" else data.get("statusCode")
            account = events.failure(word(data, "message") or name, http)
        elif self._reason == "stop" and finished.succeeded:
            account = Account(AgentStatus.COMPLETE, self._text)
        else:
            account = self.unexplained(finished)
        return replace(
            account, usage=events.spent([self._usage]), conversation=events.bookmark(self.id)
        )


def _usage(step: Event) -> Usage:
    tokens, cache = part(step, "tokens"), part(step, "tokens", "cache")
    output = amount(tokens.get("output"))
    if output is not None:
        output += amount(tokens.get("reasoning")) or 0
    # It reports 0 for a model whose price it does not know.
    cost = amount(step.get("cost")) or None
    return Usage(
        None,
        amount(tokens.get("input")),
        output,
        amount(cache.get("read")),
        amount(cache.get("write")),
        cost,
    )


class Opencode:
    program = "opencode"
    install = "npm install --global opencode-ai"
    folders: tuple[str, ...] = (
        ".config/opencode",
        ".cache/opencode",
        ".local/share/opencode",
        ".local/state/opencode",
    )

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        config = events.parsed(env.get("OPENCODE_CONFIG_CONTENT", ""))
        if agent.skip_permissions and not brief.read_only:
            config["permission"] = {"*": "allow"}
        else:
            granted = "deny" if brief.read_only else "allow"
            denied = dict.fromkeys(("webfetch", "websearch", "external_directory"), "deny")
            config["permission"] = {
                **denied,
                **part(config, "permission"),
                "edit": granted,
                "bash": granted,
            }
        model, providers = agent.model, part(config, "provider")
        options = {"apiKey": "{env:LOOPTK_ENDPOINT_KEY}"}
        if agent.endpoint:
            # It cannot choose among an endpoint's models, and unasked would turn to another provider.
            name = agent.model or "default"
            model = config["small_model"] = f"looptk/{name}"
            options["baseURL"] = agent.endpoint
            providers["looptk"] = {
                "npm": "@ai-sdk/openai-compatible",
                "options": options,
                "models": {name: {}},
            }
        elif agent.key_env and model:
            providers.setdefault(model.partition("/")[0], {"options": options})
        config["provider"] = providers
        # A title saves the model call that would make one up.
        argv = [
            agent.program or self.program,
            "run",
            "--format",
            "json",
            "--title",
            f"looptk {brief.task}",
        ]
        argv += [
            *option("--model", model),
            *option("--session", events.opened(brief.resume)[0]),
            *agent.args,
        ]
        # It takes its folder from PWD.
        added = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "PWD": str(cwd)}
        return _Run(
            Launch(tuple(argv), {**added, "LOOPTK_ENDPOINT_KEY": events.key(agent, env)}),
            agent.model,
        )


ADAPTER: Adapter = Opencode()
