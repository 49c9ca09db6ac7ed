"""Gemini CLI."""

import contextlib
import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

from looptk.agents.adapters import bookmarks, events, failures
from looptk.agents.adapters.events import Event, part, word
from looptk.agents.adapters.launching import api_key, option, own_folder
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.agents.usage import Usage, amount, spent, uncached
from looptk.config import Agent
from looptk.process.supervisor import Finished

_LONGEST_MESSAGE = 200_000
_NOT_AUTHENTICATED = 41
_UNKNOWN_MODEL = r"(?m)^(?!\{).*\bModelNotFoundError\b"
_READ_ONLY_POLICY = """
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "mcp_*"]
decision = "deny"
priority = 999
"""


class Gemini(Adapter):
    program = "gemini"
    install = "npm install --global @google/gemini-cli"
    folders = (".gemini",)

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        argv = [agent.program or self.program, "--output-format", "stream-json"]
        argv += _permissions(agent, brief, scratch)
        argv += option("--model", agent.model)
        argv += option("--resume", bookmarks.read(brief.resume).id)
        argv += agent.args
        # Each worktree is a folder that it has never seen, and it refuses to work in those.
        added = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
        if agent.endpoint or agent.key_env:
            persons_home = own_folder(env, "GEMINI_CLI_HOME", "")
            added["GEMINI_CLI_HOME"] = str(_home_for_keys(persons_home))
            added["GEMINI_API_KEY"] = api_key(agent, env)
        if agent.endpoint:
            added["GOOGLE_GEMINI_BASE_URL"] = re.sub(r"(/v1(beta)?)?/*$", "", agent.endpoint)
        return _Run(Launch(tuple(argv), added, _without_file_references(brief.prompt)))


def _without_file_references(prompt: str) -> str:
    """It takes a bare @ for the start of a file's name, and passes the backslash of `\\@` on."""
    if "@" not in prompt:
        return prompt
    note = "Below, a backslash was put before each at sign. Read it as if it were not there."
    return f"{note}\n\n" + prompt.replace("@", r"\@")


def _permissions(agent: Agent, brief: Brief, scratch: Path) -> list[str]:
    if brief.read_only:
        # The mode alone would still honour what the person's own settings allow.
        policy = scratch / "read-only.toml"
        policy.write_text(_READ_ONLY_POLICY)
        return ["--approval-mode", "default", f"--admin-policy={policy}"]
    if agent.skip_permissions:
        return ["--approval-mode", "yolo"]
    return ["--approval-mode", "auto_edit", "--allowed-tools", "run_shell_command"]


def _home_for_keys(home: Path) -> Path:
    """Write a copy of the person's settings that signs in with a key, and return its home.

    Only a settings file can choose the way to sign in, and the person's is not ours to change.
    """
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


class _Run(events.Run):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._result: Event = {}
        self._text = ""
        self._error = ""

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
                self.has_answered = True

    def account(self, finished: Finished) -> Account:
        models = part(self._result, "stats", "models")
        usage = spent(_usage(model, part(models, model)) for model in models)
        return replace(self._outcome(finished), usage=usage, conversation=bookmarks.write(self.id))

    def _outcome(self, finished: Finished) -> Account:
        error = word(part(self._result, "error"), "message") or self._error
        if error:
            return failures.account_of(error, _http_status(finished))
        if self._result.get("status") == "success" and finished.succeeded:
            return Account(AgentStatus.COMPLETE, self._text)
        account = self.unexplained(finished)
        if finished.status == _NOT_AUTHENTICATED:
            return replace(account, misconfigured=True)
        return account


def _http_status(finished: Finished) -> int | None:
    """Return the HTTP status of a failure, which its event leaves out.

    The exit status is the HTTP status cut to one byte, except for 404.
    """
    if re.search(_UNKNOWN_MODEL, finished.output):
        return HTTPStatus.NOT_FOUND
    status = finished.status + 256
    if status < HTTPStatus.BAD_REQUEST:
        return None
    return status


def _usage(model: str, used: Event) -> Usage:
    cached = amount(used.get("cached"))
    return Usage(
        model,
        input_tokens=uncached(used.get("input_tokens"), cached),
        output_tokens=amount(used.get("output_tokens")),
        cache_read_tokens=cached,
    )


ADAPTER: Adapter = Gemini()
