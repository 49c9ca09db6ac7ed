"""Any program as an agent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.config import Agent
from looptk.process.supervisor import Finished, shell
from looptk.text import clip

_LIMIT = r"(?i)hit your (?:\w+ )?limit|out of extra usage|usage limit reached"


@dataclass
class _Run:
    launch: Launch
    prompt: str

    def hear(self, line: str) -> None:
        """A command answers in its reply file, so its output is only logged."""

    def account(self, finished: Finished) -> Account:
        if not finished.status:
            return Account(AgentStatus.COMPLETE)
        last = finished.output.strip().rpartition("\n")[2]
        # A task that is itself about usage limits may well end on such words.
        if re.search(_LIMIT, last) and not re.search(_LIMIT, self.prompt):
            return Account(AgentStatus.RATE_LIMITED, last)
        text = f"exited with {finished.status}\n{clip(finished.output.strip(), 600)}"
        return Account(AgentStatus.HARD_FAIL, text)


class Command(Adapter):
    program = "sh"
    install = ""

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        return _Run(Launch(shell(agent.command or "")), brief.prompt)


ADAPTER: Adapter = Command()
