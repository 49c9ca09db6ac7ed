"""Claude Code."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

from looptk.agents.adapters import bookmarks, events, failures
from looptk.agents.adapters.events import Event, part, word
from looptk.agents.adapters.launching import api_key, option, own_folder
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.agents.usage import Usage, amount, since, spent, total
from looptk.config import Agent
from looptk.process.supervisor import Finished

_MODEL_SIZES = ("haiku", "sonnet", "opus")
_HTTP_STATUS_BY_ERROR = {
    "authentication_failed": HTTPStatus.UNAUTHORIZED,
    "model_not_found": HTTPStatus.NOT_FOUND,
    "rate_limit": HTTPStatus.TOO_MANY_REQUESTS,
    "server_error": HTTPStatus.INTERNAL_SERVER_ERROR,
}
_TOOLS_THAT_READ = "Read,Grep,Glob"


class Claude(Adapter):
    program = "claude"
    install = "npm install --global @anthropic-ai/claude-code"
    folders = (".claude", ".claude.json")

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        resumed = bookmarks.read(brief.resume).id
        argv = [agent.program or self.program, "--print"]
        argv += ["--output-format", "stream-json", "--verbose"]
        argv += _permissions(agent, brief)
        argv += option("--model", agent.model)
        argv += option("--resume", resumed)
        argv += agent.args
        launch = Launch(tuple(argv), _environment(agent, env))
        home = own_folder(env, "CLAUDE_CONFIG_DIR", ".claude")
        return _Run(launch, home, resumed, has_endpoint=bool(agent.endpoint))


def _permissions(agent: Agent, brief: Brief) -> list[str]:
    if brief.read_only:
        # `dontAsk` alone would still honour what the person's own settings allow.
        return ["--permission-mode", "dontAsk", "--strict-mcp-config", "--tools", _TOOLS_THAT_READ]
    if agent.skip_permissions:
        return ["--dangerously-skip-permissions"]
    return ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]


def _environment(agent: Agent, env: Mapping[str, str]) -> dict[str, str]:
    added = {"CLAUDE_CODE_MAX_RETRIES": env.get("CLAUDE_CODE_MAX_RETRIES", "1")}
    if agent.endpoint:
        added["ANTHROPIC_BASE_URL"] = re.sub(r"(/v1)?/*$", "", agent.endpoint)
        # Servers differ in which of the two headers they read.
        added["ANTHROPIC_API_KEY"] = api_key(agent, env)
        added["ANTHROPIC_AUTH_TOKEN"] = api_key(agent, env)
    elif agent.key_env:
        added["ANTHROPIC_API_KEY"] = api_key(agent, env)
        added["ANTHROPIC_AUTH_TOKEN"] = ""
    if agent.endpoint and agent.model and agent.model not in _MODEL_SIZES:
        # Its side jobs would ask the endpoint for the vendor's models.
        for size in _MODEL_SIZES:
            name = f"ANTHROPIC_DEFAULT_{size.upper()}_MODEL"
            added[name] = env.get(name, agent.model)
    return added


class _Run(events.Run):
    def __init__(self, launch: Launch, home: Path, resumed: str, has_endpoint: bool) -> None:
        super().__init__(launch)
        self._home = home
        self._has_endpoint = has_endpoint
        self._totals_before = _saved_totals(home, resumed)
        self._messages_before = set(_usage_by_message(home, resumed))
        self._result: Event = {}
        self._limit: Event = {}
        self._error = ""

    def take(self, event: Event) -> None:
        match event["type"]:
            case "system" if event.get("subtype") == "init":
                self.identify(word(event, "session_id"))
            case "assistant" if not event.get("parent_tool_use_id"):
                self._error = word(event, "error")
                self.has_answered = False
            case "rate_limit_event":
                self._limit = part(event, "rate_limit_info")
            case "result":
                self._result = event
                self.has_answered = True

    def account(self, finished: Finished) -> Account:
        usage = self._usage_in_totals() or self._usage_in_transcripts()
        conversation = bookmarks.write(self.id)
        return replace(self._outcome(finished), usage=spent(usage), conversation=conversation)

    def _outcome(self, finished: Finished) -> Account:
        subtype = word(self._result, "subtype")
        is_error = self._result.get("is_error")
        text = word(self._result, "result")
        if subtype == "success" and is_error is False and finished.succeeded:
            return Account(AgentStatus.COMPLETE, text)
        if self._limit.get("status") == "rejected" and not self._limit.get("isUsingOverage"):
            text = text or "reached its usage limit"
            reset = amount(self._limit.get("resetsAt"))
            return Account(AgentStatus.RATE_LIMITED, text, retry_at=reset)
        if not is_error and not subtype.startswith("error"):
            return self.unexplained(finished)
        text = text or _errors(self._result) or subtype
        if subtype.startswith("error_max"):
            return Account(AgentStatus.BUDGET_EXCEEDED, text)
        http = self._result.get("api_error_status") or _HTTP_STATUS_BY_ERROR.get(self._error)
        if self._error == "billing_error":  # which comes with any status
            http = HTTPStatus.PAYMENT_REQUIRED
        return failures.account_of(text, http)

    def _usage_in_totals(self) -> list[Usage]:
        """Return what the conversation's totals gained, or nothing if this run left none."""
        totals = part(self._result, "modelUsage")
        if not totals:
            totals = _saved_totals(self._home, self.id)
            if totals == self._totals_before:
                return []
        return [
            since(self._total_of(model, self._totals_before), self._total_of(model, totals))
            for model in totals
        ]

    def _total_of(self, model: str, totals: Event) -> Usage:
        figures = part(totals, model)
        # It prices a model that it does not know as if it were one of its own.
        is_anothers = self._has_endpoint and "claude" not in model
        is_guessed = is_anothers or figures.get("costBasis") == "unknown"
        return Usage(
            model,
            input_tokens=amount(figures.get("inputTokens")),
            output_tokens=amount(figures.get("outputTokens")),
            cache_read_tokens=amount(figures.get("cacheReadInputTokens")),
            cache_write_tokens=amount(figures.get("cacheCreationInputTokens")),
            cost=None if is_guessed else amount(figures.get("costUSD")),
        )

    def _usage_in_transcripts(self) -> list[Usage]:
        by_model: dict[str | None, list[Usage]] = {}
        for message, usage in _usage_by_message(self._home, self.id).items():
            if message not in self._messages_before:
                by_model.setdefault(usage.model, []).append(usage)
        return [total(usages, model) for model, usages in by_model.items()]


def _errors(result: Event) -> str:
    errors = result.get("errors")
    if not isinstance(errors, list):
        return ""
    return "\n".join(str(error) for error in errors)


def _transcript(home: Path, conversation: str, with_subagents: bool) -> Iterator[Event]:
    if not conversation:
        return
    yield from events.records(home.glob(f"projects/*/{conversation}.jsonl"))
    if with_subagents:
        yield from events.records(home.glob(f"projects/*/{conversation}/subagents/*.jsonl"))


def _saved_totals(home: Path, conversation: str) -> Event:
    """Return the totals from which a resumed conversation counts on.

    A run that was stopped may or may not have saved its own.
    """
    totals: Event = {}
    for record in _transcript(home, conversation, with_subagents=False):
        if record.get("type") == "cost-state":
            totals = part(record, "modelUsage")
    return totals


def _usage_by_message(home: Path, conversation: str) -> dict[str, Usage]:
    """Return the usage of each message in a conversation's transcripts, by the message's id."""
    messages: dict[str, Usage] = {}
    for record in _transcript(home, conversation, with_subagents=True):
        message = part(record, "message")
        name = word(message, "id")
        if record.get("type") != "assistant" or not name or not part(message, "usage"):
            continue
        usage = _usage_of_message(message)
        # An early line of a message can carry a partial count.
        earlier = messages.get(name, usage)
        messages[name] = max(usage, earlier, key=lambda each: each.output_tokens or 0)
    return messages


def _usage_of_message(message: Event) -> Usage:
    used = part(message, "usage")
    return Usage(
        word(message, "model") or None,
        input_tokens=amount(used.get("input_tokens")) or 0,
        output_tokens=amount(used.get("output_tokens")) or 0,
        cache_read_tokens=amount(used.get("cache_read_input_tokens")) or 0,
        cache_write_tokens=amount(used.get("cache_creation_input_tokens")) or 0,
    )


ADAPTER: Adapter = Claude()
