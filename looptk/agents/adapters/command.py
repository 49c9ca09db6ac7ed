"""Any program as an agent."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path

from looptk.agents import reply
from looptk.agents.adapters import failures, last_words
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.config import Agent
from looptk.process.command import shell
from looptk.process.supervisor import Finished

_LINES_KEPT = 2000
_LONGEST_LINE = 100_000


class _Run:
    def __init__(self, launch: Launch, prompt: str) -> None:
        self.launch = launch
        self._prompt = prompt
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)

    def hear(self, line: str) -> None:
        self._lines.append(line[-_LONGEST_LINE:])

    def account(self, finished: Finished) -> Account:
        said = "\n".join(self._lines)
        has_failed = finished.status != 0
        if has_failed or reply.at_end_of(said) == reply.Reply():
            refusal = last_words.turned_away(finished.output, self._prompt, has_failed)
            if refusal:
                return refusal
        if has_failed:
            output = failures.shortened(finished.output)
            return Account(AgentStatus.HARD_FAIL, f"exited with {finished.status}\n{output}")
        return Account(AgentStatus.COMPLETE, said)


class Command(Adapter):
    program = "sh"
    install = ""

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        return _Run(Launch(shell(agent.command or "")), brief.prompt)


ADAPTER: Adapter = Command()
