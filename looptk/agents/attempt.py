"""One run of an agent in a folder."""

import enum
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from looptk.agents import reply as replies
from looptk.agents.reply import Reply
from looptk.config import Agent
from looptk.process.supervisor import Command, Ending, Supervisor, shell
from looptk.text import clip, to_bytes


class Status(enum.StrEnum):
    COMPLETE = "complete"
    BLOCKED = "blocked"
    HARD_FAIL = "hard_fail"
    BUDGET_EXCEEDED = "budget_exceeded"


@dataclass(frozen=True)
class Brief:
    task: str
    role: str
    stage: str
    attempt: int
    prompt: str


@dataclass(frozen=True)
class Result:
    status: Status
    summary: str
    reply: Reply
    seconds: float


def attempt(agent: Agent, brief: Brief, cwd: Path, env: Mapping[str, str], supervisor: Supervisor) -> Result:
    assert agent.command
    with tempfile.TemporaryDirectory(prefix="looptk-reply-") as scratch:
        file = Path(scratch, "reply.json")
        told = {
            "LOOPTK_TASK": brief.task,
            "LOOPTK_ROLE": brief.role,
            "LOOPTK_STAGE": brief.stage,
            "LOOPTK_ATTEMPT": str(brief.attempt),
            "LOOPTK_MODEL": agent.model or "",
            "LOOPTK_REPLY": str(file),
        }
        finished = supervisor.run(
            Command(shell(agent.command), cwd, {**env, **told}, agent.timeout, to_bytes(brief.prompt))
        )
        reply = replies.parse(file.read_text(errors="replace")) if file.is_file() else Reply()
    if finished.ending is Ending.TIMEOUT:
        return Result(Status.BUDGET_EXCEEDED, f"ran out of its {agent.timeout:g} s", reply, finished.seconds)
    if reply.status == "blocked":
        return Result(Status.BLOCKED, reply.summary, reply, finished.seconds)
    if finished.status:
        return Result(
            Status.HARD_FAIL, f"exited with {finished.status}: {clip(finished.output, 600)}", reply, finished.seconds
        )
    return Result(Status.COMPLETE, reply.summary, reply, finished.seconds)
