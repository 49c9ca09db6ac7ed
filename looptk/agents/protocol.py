"""What looptk asks of an agent's adapter. This is public: see docs/plugins.md."""

import enum
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from looptk.agents.usage import Usage
from looptk.config import Agent
from looptk.process.supervisor import Finished


class AgentStatus(enum.StrEnum):
    COMPLETE = "complete"
    BLOCKED = "blocked"
    HARD_FAIL = "hard_fail"
    BUDGET_EXCEEDED = "budget_exceeded"
    CANCELLED = "cancelled"
    RATE_LIMITED = "rate_limited"
    """A usage limit or an outage: the attempt is made again later, and costs no assist."""


@dataclass(frozen=True)
class Brief:
    """What an agent is asked to do."""

    task: str
    role: str
    stage: str
    attempt: int
    prompt: str
    read_only: bool = False
    resume: str = ""
    """The `conversation` of an earlier Account from the same adapter, to carry on from."""


@dataclass(frozen=True)
class Account:
    """What a program's output says of its run."""

    status: AgentStatus
    text: str = ""
    """Its last message, which may end in a JSON reply; or what went wrong."""
    usage: tuple[Usage, ...] = ()
    """Of this run alone, one for each model."""
    conversation: str = ""
    """Whatever the adapter needs to resume, in a spelling of its own."""
    retry_at: float | None = None
    """With RATE_LIMITED: when the program says the limit resets, in seconds since the epoch."""
    misconfigured: bool = False
    """With HARD_FAIL: the credentials or the model were refused, so no further attempt helps."""


@dataclass(frozen=True)
class Launch:
    """How to start a program."""

    argv: tuple[str, ...]
    """These are logged, so no key belongs among them. The prompt is on stdin."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment."""
    prompt: str | None = None
    """What goes on stdin, if the program needs the brief's prompt spelled in its own way."""
    client: tuple[str, ...] = ()
    """A command that starts the program, which it gets as its last arguments, and talks to it.

    It runs outside the sandbox. To be stopped, it gets SIGTERM half a second before the program.
    """


class Conversation(Protocol):
    """One run of a program.

    It may have an attribute `has_answered`. While that is true, a program that hangs is ended, and
    `account` is told that it exited with 0.
    """

    launch: Launch

    def hear(self, line: str) -> None:
        """Take one line of stdout. It may be anything, and there may be any number."""

    def account(self, finished: Finished) -> Account:
        """Say how the run went. Output that is not understood is never COMPLETE.

        This is also called after a timeout or a stop, for the usage so far.
        """


class Adapter(Protocol):
    """Drives one agent program. A subclass inherits the defaults."""

    program: str
    """The program's name, which `doctor` looks for on PATH."""
    install: str
    """The command that installs it."""
    folders: tuple[str, ...] = ()
    """Its own folders and files, from HOME, which stay writable in the sandbox."""

    @abstractmethod
    def start(
        self, agent: Agent, brief: Brief, cwd: Path, scratch: Path, env: Mapping[str, str]
    ) -> Conversation:
        """Prepare one run, which looptk then starts and supervises.

        `scratch` is an empty folder outside the worktree. `env` is what the program will inherit.
        """
