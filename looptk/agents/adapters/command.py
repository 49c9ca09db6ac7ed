"""Any program as an agent."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path

from looptk.agents.adapters import failures
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.config import Agent
from looptk.process.command import shell
from looptk.process.supervisor import Finished
from looptk.text import clip

_LINES_KEPT = 2000
_LONGEST_LINE = 100_000
_LAST_LINES = 3
_NOT_THE_TASKS_FAULT = (failures.USAGE_LIMIT, failures.NEEDS_A_PERSON, failures.BROKEN_OFF)


class _Run:
    def __init__(self, launch: Launch, prompt: str) -> None:
        self.launch = launch
        self._prompt = prompt
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)

    def hear(self, line: str) -> None:
        self._lines.append(line[-_LONGEST_LINE:])

    def account(self, finished: Finished) -> Account:
        if not finished.status:
            return Account(AgentStatus.COMPLETE, "\n".join(self._lines))
        lines = [line for line in finished.output.splitlines() if line.strip()]
        last = "\n".join(lines[-_LAST_LINES:])
        for words in _NOT_THE_TASKS_FAULT:
            # A task that is itself about such failures may well end on their words.
            if failures.tells_of(words, last) and not failures.tells_of(words, self._prompt):
                return failures.account_of(last)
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
