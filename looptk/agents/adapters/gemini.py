"""Gemini CLI."""

import contextlib
import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from looptk.agents.adapters import events
from looptk.agents.adapters.events import Event, option, part, word
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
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
            account = Account(AgentStatus.COMPLETE, self._text)
        elif error:
            account = events.failure(error, _http(finished))
        else:
            account = self.unexplained(finished)
            account = replace(
                account,
                misconfigured=account.misconfigured or finished.status == _NOT_AUTHENTICATED,
            )
        models = part(self._result, "stats", "models")
        usage = events.spent(_usage(model, part(models, model)) for model in models)
        return replace(account, usage=usage, conversation=events.bookmark(self.id))


def _http(finished: Finished) -> int | None:
    """The event keeps only the server's words. The exit status is the HTTP status cut to one byte, except for 404."""
    if re.search(r"(?m)^(?!\{).*\bModelNotFoundError\b", finished.output):
        return 404
    return finished.status + 256 if finished.status + 256 >= 400 else None


def _usage(model: str, used: Event) -> Usage:
    cached = amount(used.get("cached"))
    return Usage(
        model,
        events.uncached(used.get("input_tokens"), cached),
        amount(used.get("output_tokens")),
        cached,
    )


def _home_for_keys(home: Path) -> Path:
    """Only a settings file can choose the way to sign in, and the person's own is not ours to change."""
    settings: Event = {}
    with contextlib.suppress(OSError):
        settings = events.parsed((home / ".gemini" / "settings.json").read_bytes())
    settings["general"] = {"maxAttempts": 1, **part(settings, "general")}
    settings["security"] = {
        **part(settings, "security"),
        "auth": {"selectedType": "gemini-api-key"},
    }
    # An opt-out in a file that did not parse must not be lost.
    settings.setdefault("privacy", {"usageStatisticsEnabled": False})
    folder = home / ".gemini" / "looptk" / ".gemini"
    folder.mkdir(parents=True, exist_ok=True)
    # Another task's run may be reading it.
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
        json.dump(settings, file)
    Path(file.name).replace(folder / "settings.json")
    return folder.parent


class Gemini:
    program = "gemini"
    install = "npm install --global @google/gemini-cli"
    folders: tuple[str, ...] = (".gemini",)

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        argv = [agent.program or self.program, "--output-format", "stream-json"]
        if brief.read_only:
            argv += ["--approval-mode", "default"]
        elif agent.skip_permissions:
            argv += ["--approval-mode", "yolo"]
        else:
            argv += ["--approval-mode", "auto_edit", "--allowed-tools", "run_shell_command"]
        argv += [
            *option("--model", agent.model),
            *option("--resume", events.opened(brief.resume)[0]),
            *agent.args,
        ]
        # Each worktree is a folder that it has never seen, and it refuses to work in those.
        added = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
        if agent.endpoint or agent.key_env:
            added["GEMINI_CLI_HOME"] = str(
                _home_for_keys(events.own_folder(env, "GEMINI_CLI_HOME", ""))
            )
            added["GEMINI_API_KEY"] = events.key(agent, env)
        if agent.endpoint:
            added["GOOGLE_GEMINI_BASE_URL"] = re.sub(r"(/v1(beta)?)?/*$", "", agent.endpoint)
        return _Run(Launch(tuple(argv), added))


ADAPTER: Adapter = Gemini()
