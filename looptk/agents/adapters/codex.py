"""Codex."""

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
    def __init__(self, launch: Launch, home: Path, resume: str) -> None:
        super().__init__(launch)
        self._home = home
        self._resumed, self._before = events.opened(resume)
        self._completed = False
        self._used: Event = {}
        self._text = self._error = ""

    def take(self, event: Event) -> None:
        match event["type"]:
            case "thread.started":
                self.identify(word(event, "thread_id"))
            case "item.completed" if part(event, "item").get("type") == "agent_message":
                self._text = word(event["item"], "text")
            case "turn.completed":
                self._completed, self._used, self._error = True, part(event, "usage"), ""
            case "turn.failed":
                self._completed, self._error = False, word(part(event, "error"), "message")
            case "error":
                self._error = word(event, "message")

    def account(self, finished: Finished) -> Account:
        if self._completed and finished.succeeded:
            account = Account(AgentStatus.COMPLETE, self._text)
        else:
            account = events.failure(self._error) if self._error else self.unexplained(finished)
        before = self._before if self.id == self._resumed else ()
        totals = events.spent([self._totals()])
        usage = events.spent(events.less(each, total(before)) for each in totals)
        return replace(
            account, usage=usage, conversation=events.bookmark(self.id, totals or before)
        )

    def _totals(self) -> Usage:
        """The events name no model, and count nothing for a turn that did not complete. The transcript does both."""
        model, used = "", self._used
        for record in events.records(
            self._home.glob(f"sessions/*/*/*/*-{self.id}.jsonl") if self.id else ()
        ):
            if record.get("type") == "turn_context":
                model = word(part(record, "payload"), "model")
            elif not self._used:
                used = part(record, "payload", "info", "total_token_usage") or used
        read, written = (
            amount(used.get("cached_input_tokens")),
            amount(used.get("cache_write_input_tokens")),
        )
        fresh = events.uncached(used.get("input_tokens"), read, written)
        return Usage(model or None, fresh, amount(used.get("output_tokens")), read, written)


class Codex:
    program = "codex"
    install = "npm install --global @openai/codex"
    folders: tuple[str, ...] = (".codex",)

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        argv = [agent.program or self.program, "exec", "--json", "--skip-git-repo-check"]
        if agent.skip_permissions and not brief.read_only:
            argv += ["--dangerously-bypass-approvals-and-sandbox"]
        else:
            argv += ["--sandbox", "read-only" if brief.read_only else "workspace-write"]
        argv += ["-c", "features.unbounded_connection_retries=false"]
        added = {}
        if agent.endpoint:
            provider: dict[str, object] = {
                "name": "looptk",
                "base_url": agent.endpoint,
                "wire_api": "responses",
            }
            provider |= {"request_max_retries": 1, "stream_max_retries": 0}
            provider |= {"env_key": "LOOPTK_ENDPOINT_KEY"} if agent.key_env else {}
            added = {"LOOPTK_ENDPOINT_KEY": events.key(agent, env)}
            argv += ["-c", 'model_provider="looptk"']
            for name, value in provider.items():
                argv += [
                    "-c",
                    f"model_providers.looptk.{name}={json.dumps(value, ensure_ascii=False)}",
                ]
        elif agent.key_env:
            added = {"CODEX_API_KEY": events.key(agent, env)}
        argv += [
            *option("--model", agent.model),
            *agent.args,
            *option("resume", events.opened(brief.resume)[0]),
            "-",
        ]
        return _Run(
            Launch(tuple(argv), added), events.own_folder(env, "CODEX_HOME", ".codex"), brief.resume
        )


ADAPTER: Adapter = Codex()
