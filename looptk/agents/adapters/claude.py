"""Claude Code."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from looptk.agents.adapters import events
from looptk.agents.adapters.events import Event, option, part, word
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.agents.usage import Usage, amount, total
from looptk.config import Agent
from looptk.process.supervisor import Finished

_IN_RESULT = (
    "inputTokens",
    "outputTokens",
    "cacheReadInputTokens",
    "cacheCreationInputTokens",
    "costUSD",
)
_IN_TRANSCRIPT = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_ERRORS = {
    "authentication_failed": 401,
    "billing_error": 402,
    "model_not_found": 404,
    "rate_limit": 429,
}


def harvest(home: Path, conversation: str) -> dict[str, Usage]:
    """The usage of each message in a conversation's transcripts, by the message's id."""
    messages: dict[str, Usage] = {}
    patterns = (
        (f"{conversation}.jsonl", f"{conversation}/subagents/*.jsonl") if conversation else ()
    )
    for record in events.records(
        file for pattern in patterns for file in home.glob(f"projects/*/{pattern}")
    ):
        message = part(record, "message")
        if (
            record.get("type") == "assistant"
            and (name := word(message, "id"))
            and (used := part(message, "usage"))
        ):
            usage = Usage(
                word(message, "model") or None,
                *(amount(used.get(key)) or 0 for key in _IN_TRANSCRIPT),
            )
            # An early line of a message can carry a partial count.
            messages[name] = max(
                usage, messages.get(name, usage), key=lambda each: each.output_tokens or 0
            )
    return messages


def _saved(home: Path, conversation: str) -> Event:
    """The totals from which a resumed conversation counts on. A run that was stopped may or may not have saved its."""
    totals: Event = {}
    for record in events.records(
        home.glob(f"projects/*/{conversation}.jsonl") if conversation else ()
    ):
        if record.get("type") == "cost-state":
            totals = part(record, "modelUsage")
    return totals


class _Run(events.Run):
    def __init__(self, launch: Launch, agent: Agent, home: Path, resume: str) -> None:
        super().__init__(launch)
        self._home = home
        self._elsewhere = bool(agent.endpoint)
        resumed = events.opened(resume)[0]
        self._before = _saved(home, resumed)
        self._old = harvest(home, resumed).keys()
        self._result: Event = {}
        self._limit: Event = {}
        self._error = ""

    def take(self, event: Event) -> None:
        match event["type"]:
            case "system" if event.get("subtype") == "init":
                self.identify(word(event, "session_id"))
            case "assistant" if not event.get("parent_tool_use_id"):
                self._error = word(event, "error")
            case "rate_limit_event":
                self._limit = part(event, "rate_limit_info")
            case "result":
                self._result = event

    def account(self, finished: Finished) -> Account:
        reported = part(self._result, "modelUsage")
        if not reported and (saved := _saved(self._home, self.id)) != self._before:
            reported = saved
        if reported:
            usage = [
                events.less(self._usage(model, reported), self._usage(model, self._before))
                for model in reported
            ]
        else:
            new = [
                each for name, each in harvest(self._home, self.id).items() if name not in self._old
            ]
            models = dict.fromkeys(each.model for each in new)
            usage = [
                total((each for each in new if each.model == model), model) for model in models
            ]
        return replace(
            self._verdict(finished),
            usage=events.spent(usage),
            conversation=events.bookmark(self.id),
        )

    def _usage(self, model: str, totals: Event) -> Usage:
        figures = part(totals, model)
        usage = Usage(model, *(amount(figures.get(key)) for key in _IN_RESULT))
        # It prices a model that it does not know as if it were one of its own.
        guessed = figures.get("costBasis") == "unknown" or (
            self._elsewhere and "claude" not in model
        )
        return replace(usage, cost=None) if guessed else usage

    def _verdict(self, finished: Finished) -> Account:
        result, text = self._result, word(self._result, "result")
        if (
            result.get("subtype") == "success"
            and result.get("is_error") is False
            and finished.succeeded
        ):
            return Account(AgentStatus.COMPLETE, text)
        if self._limit.get("status") == "rejected":
            reset = amount(self._limit.get("resetsAt"))
            return Account(
                AgentStatus.RATE_LIMITED, text or "reached its usage limit", retry_at=reset
            )
        if not result.get("is_error") and not word(result, "subtype").startswith("error"):
            return self.unexplained(finished)
        errors = result.get("errors")
        text = (
            text
            or ("\n".join(map(str, errors)) if isinstance(errors, list) else "")
            or word(result, "subtype")
        )
        if word(result, "subtype").startswith("error_max"):
            return Account(AgentStatus.BUDGET_EXCEEDED, text)
        return events.failure(text, result.get("api_error_status") or _ERRORS.get(self._error))


class Claude:
    program = "claude"
    install = "npm install --global @anthropic-ai/claude-code"
    folders: tuple[str, ...] = (".claude", ".claude.json")

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        argv = [
            agent.program or self.program,
            "--print",
            "--output-format",
            "stream-json",
            "--verbose",
        ]
        if brief.read_only:
            argv += ["--permission-mode", "dontAsk", "--disallowedTools", "Edit,Write,NotebookEdit"]
        elif agent.skip_permissions:
            argv += ["--dangerously-skip-permissions"]
        else:
            argv += ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        argv += [
            *option("--model", agent.model),
            *option("--resume", events.opened(brief.resume)[0]),
            *agent.args,
        ]
        added = {"CLAUDE_CODE_MAX_RETRIES": env.get("CLAUDE_CODE_MAX_RETRIES", "1")}
        if agent.endpoint or agent.key_env:
            added["ANTHROPIC_API_KEY"] = events.key(agent, env)
            # Servers differ in which of the two headers they read.
            added["ANTHROPIC_AUTH_TOKEN"] = events.key(agent, env) if agent.endpoint else ""
        if agent.endpoint:
            added["ANTHROPIC_BASE_URL"] = re.sub(r"(/v1)?/*$", "", agent.endpoint)
            if agent.model and agent.model not in ("haiku", "sonnet", "opus"):
                # Its side jobs would ask the endpoint for the vendor's models.
                for size in ("HAIKU", "SONNET", "OPUS"):
                    name = f"ANTHROPIC_DEFAULT_{size}_MODEL"
                    added[name] = env.get(name, agent.model)
        home = events.own_folder(env, "CLAUDE_CONFIG_DIR", ".claude")
        return _Run(Launch(tuple(argv), added), agent, home, brief.resume)


ADAPTER: Adapter = Claude()
