"""An adapter for a made-up program, `tinker`, whose last line is `used N tokens`."""

import re
from collections.abc import Mapping
from pathlib import Path

from looptk.plugins import (
    Account,
    Adapter,
    Agent,
    AgentStatus,
    Brief,
    Conversation,
    Finished,
    Launch,
    Usage,
)


class Tinker(Adapter):
    program = "tinker"
    install = "make install"

    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        return TinkerRun(Launch((agent.program or self.program, *agent.args)))


class TinkerRun(Conversation):
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._last_line = ""

    def hear(self, line: str) -> None:
        self._last_line = line.strip()

    def account(self, finished: Finished) -> Account:
        used = re.fullmatch(r"used (\d+) tokens", self._last_line)
        if not finished.succeeded or not used:
            return Account(AgentStatus.HARD_FAIL, finished.output)
        return Account(AgentStatus.COMPLETE, usage=(Usage(output_tokens=int(used[1])),))
