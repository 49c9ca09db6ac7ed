"""Any program that speaks the Agent Client Protocol. `acp_bridge` is its client."""

import json
import sys
from collections.abc import Mapping
from dataclasses import replace
from http import HTTPStatus
from importlib.util import find_spec
from pathlib import Path

from looptk.agents.adapters import bookmarks, events, failures
from looptk.agents.adapters.bookmarks import Bookmark
from looptk.agents.adapters.events import Event, word
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.agents.usage import Usage, amount, since, spent, total
from looptk.config import Agent
from looptk.errors import to_get_extra
from looptk.process.supervisor import Finished
from looptk.registry import PluginError

if not find_spec("acp"):
    raise PluginError(f"`use: acp` needs the protocol's SDK. {to_get_extra('acp')}")

_NEEDS_A_LOGIN = -32000
_LONGEST_MESSAGE = 200_000
# opencode asks nobody unless it is told to.
_MUST_ASK = {"OPENCODE_PERMISSION": json.dumps({"edit": "ask", "bash": "ask"})}


class Acp(Adapter):
    program = ""
    install = "the program's own installer"

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        resumed = bookmarks.read(brief.resume)
        orders = {"resume": resumed.id, "model": agent.model, "read_only": brief.read_only}
        # -E and -P: the project's own modules must not take the place of looptk's.
        bridge = (sys.executable, "-E", "-P", "-m", "looptk.agents.adapters.acp_bridge")
        launch = Launch(
            argv=(str(agent.program), *agent.args),
            env=_MUST_ASK if brief.read_only else {},
            client=(*bridge, json.dumps(orders)),
        )
        return _Run(launch, resumed)


class _Run(events.Run):
    def __init__(self, launch: Launch, resumed: Bookmark) -> None:
        super().__init__(launch)
        self._resumed = resumed
        self._model = ""
        self._text = ""
        self._cost: float | None = None
        self._end: Event = {}

    def take(self, event: Event) -> None:
        match event["type"]:
            case "session":
                self.identify(word(event, "id"))
                self._model = word(event, "model")
            case "message":
                self._text = (self._text + word(event, "text"))[-_LONGEST_MESSAGE:]
            case "tool":
                self._text = ""
            case "cost":
                self._cost = amount(event.get("dollars"))
            case "end" | "error":
                self._end = event
                self.has_answered = True

    def account(self, finished: Finished) -> Account:
        """Agents disagree on what the protocol's draft token counts mean, so only cost is taken."""
        before = self._resumed.usage if self.id == self._resumed.id else ()
        totals = spent([Usage(self._model or None, cost=self._cost)])
        usage = spent(since(total(before), now) for now in totals)
        conversation = bookmarks.write(self.id, totals or before)
        return replace(self._outcome(finished), usage=usage, conversation=conversation)

    def _outcome(self, finished: Finished) -> Account:
        if word(self._end, "type") == "error":
            return failures.account_of(word(self._end, "message"), _http_status(self._end))
        match word(self._end, "reason"):
            case "end_turn":
                return Account(AgentStatus.COMPLETE, self._text)
            case "max_tokens" | "max_turn_requests" as reason:
                return Account(AgentStatus.BUDGET_EXCEEDED, f"stopped at its {reason}")
            case "refusal" | "cancelled" as reason:
                return Account(AgentStatus.HARD_FAIL, f"ended its turn with: {reason}")
        return self.unexplained(finished)


def _http_status(error: Event) -> int | None:
    """Some agents give the model server's status as the error's code."""
    code = error.get("code")
    if code == _NEEDS_A_LOGIN:
        return HTTPStatus.UNAUTHORIZED
    return code if isinstance(code, int) and code >= HTTPStatus.BAD_REQUEST else None


ADAPTER: Adapter = Acp()
