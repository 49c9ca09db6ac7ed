"""Gemini CLI."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from looptk.agents.adapters import events
from looptk.agents.adapters.events import Event, option, part, word
from looptk.agents.protocol import Account, Adapter, Brief, Conversation, Launch, Status
from looptk.agents.usage import Usage, amount
from looptk.config import Agent
from looptk.process.supervisor import Finished

_LONGEST_MESSAGE = 200_000
_NOT_AUTHENTICATED = 41


class _Run(events.Run):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._result: Event = {}
        self._text = self._error = ""

    def take(self, event: Event) -> None:
        match event["type"]:
            case "init":
                self.identify(word(event, "session_id"))
            case "message" if event.get("role") == "assistant":
                self._text = (self._text + word(event, "content"))[-_LONGEST_MESSAGE:]
            case "tool_use":
                self._text = ""
            case "error" if event.get("severity") == "error":
                self._error = word(event, "message")
            case "result":
                self._result = event

    def account(self, finished: Finished) -> Account:
        error = word(part(self._result, "error"), "message") or self._error
        if self._result.get("status") == "success" and finished.succeeded and not error:
            account = Account(Status.COMPLETE, self._text)
        elif error:
            # The event keeps only the server's words. It exits with the HTTP status, cut to one byte.
            account = events.failure(error, finished.status + 256 if finished.status >= 144 else None)
        else:
            account = self.unexplained(finished)
            account = replace(account, misconfigured=account.misconfigured or finished.status == _NOT_AUTHENTICATED)
        models = part(self._result, "stats", "models")
        usage = events.spent(_usage(model, part(models, model)) for model in models)
        return replace(account, usage=usage, conversation=events.bookmark(self.id))


def _usage(model: str, used: Event) -> Usage:
    cached = amount(used.get("cached"))
    return Usage(model, events.uncached(used.get("input_tokens"), cached), amount(used.get("output_tokens")), cached)


class Gemini:
    program = "gemini"
    install = "npm install --global @google/gemini-cli"
    folders: tuple[str, ...] = (".gemini",)

    def start(self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]) -> Conversation:
        argv = [agent.program or self.program, "--output-format", "stream-json"]
        if brief.read_only:
            argv += ["--approval-mode", "default"]
        elif agent.skip_permissions:
            argv += ["--approval-mode", "yolo"]
        else:
            argv += ["--approval-mode", "auto_edit", "--allowed-tools", "run_shell_command"]
        argv += [*option("--model", agent.model), *option("--resume", events.opened(brief.resume)[0]), *agent.args]
        settings: Event = {"general": {"maxAttempts": 1}}
        # Each worktree is a folder that it has never seen, and it refuses to work in those.
        added = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
        if agent.endpoint or agent.key_env:
            settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
            added["GEMINI_API_KEY"] = events.key(agent, env)
        if agent.endpoint:
            added["GOOGLE_GEMINI_BASE_URL"] = re.sub(r"(/v1(beta)?)?/*$", "", agent.endpoint)
        file = scratch / "settings.json"
        file.write_text(json.dumps(settings))
        added["GEMINI_CLI_SYSTEM_DEFAULTS_PATH"] = env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", str(file))
        return _Run(Launch(tuple(argv), added))


ADAPTER: Adapter = Gemini()
