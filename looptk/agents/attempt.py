"""One run of an agent in a folder, whatever the program."""

import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from looptk.agents import adapters
from looptk.agents import reply as replies
from looptk.agents.protocol import Account, AgentStatus, Brief
from looptk.agents.reply import Reply
from looptk.agents.sandbox import Sandbox
from looptk.config import Agent
from looptk.process.supervisor import Command, Ending, Finished, Supervisor
from looptk.text import to_bytes

_LARGEST_REPLY = 1 << 20


@dataclass(frozen=True)
class AgentResult:
    account: Account
    reply: Reply = field(default_factory=Reply)
    seconds: float = 0

    @property
    def status(self) -> AgentStatus:
        return self.account.status

    @property
    def summary(self) -> str:
        failed = self.status in (AgentStatus.HARD_FAIL, AgentStatus.BUDGET_EXCEEDED)
        return self.account.text if failed else self.reply.summary or self.account.text


@dataclass(frozen=True)
class Site:
    """Where an agent works."""

    cwd: Path
    env: Mapping[str, str]
    supervisor: Supervisor
    sandbox: Sandbox | None = None
    changed: Callable[[], bool] = lambda: False
    """Called now and then while the agent runs: whether its files have changed since the last call."""


def attempt(agent: Agent, brief: Brief, site: Site) -> AgentResult:
    adapter = adapters.named(agent.use)
    with tempfile.TemporaryDirectory(prefix="looptk-agent-", ignore_cleanup_errors=True) as folder:
        scratch, file = Path(folder, "own"), Path(folder, "reply.json")
        scratch.mkdir()
        env = {
            **site.env,
            **agent.env,
            "LOOPTK_TASK": brief.task,
            "LOOPTK_ROLE": brief.role,
            "LOOPTK_STAGE": brief.stage,
        }
        env.update(
            LOOPTK_ATTEMPT=str(brief.attempt),
            LOOPTK_MODEL=agent.model or "",
            LOOPTK_REPLY=str(file),
        )
        conversation = adapter.start(agent, brief, site.cwd, scratch, env)
        argv, env = conversation.launch.argv, {**env, **conversation.launch.env}
        if site.sandbox:
            home = Path(env.get("HOME") or Path.home())
            own = [home / name.removeprefix("~/") for name in (*adapter.folders, *agent.writable)]
            argv, env["TMPDIR"] = site.sandbox.wrap(argv, site.cwd, [Path(folder), *own]), folder
        command = Command(
            argv,
            site.cwd,
            env,
            agent.timeout,
            to_bytes(brief.prompt),
            agent.idle_timeout,
            site.changed,
        )
        finished = site.supervisor.watch(command, conversation.hear)
        account = conversation.account(finished)
        if file.is_file():
            with file.open("rb") as stream:
                reply = replies.parse(stream.read(_LARGEST_REPLY).decode("utf-8-sig", "replace"))
        else:
            reply = (
                replies.at_end_of(account.text)
                if account.status is AgentStatus.COMPLETE
                else Reply()
            )
    if reply.usage and not account.usage and not agent.use:
        account = replace(account, usage=(reply.usage,))
    return AgentResult(_settled(agent, account, reply, finished), reply, finished.seconds)


def _settled(agent: Agent, account: Account, reply: Reply, finished: Finished) -> Account:
    if finished.ending is Ending.CANCELLED:
        return replace(account, status=AgentStatus.CANCELLED)
    if finished.ending is Ending.TIMEOUT:
        return replace(
            account, status=AgentStatus.BUDGET_EXCEEDED, text=f"ran out of its {agent.timeout:g} s"
        )
    if finished.ending is Ending.IDLE:
        return replace(
            account,
            status=AgentStatus.HARD_FAIL,
            text=f"showed no sign of life for {agent.idle_timeout:g} s",
        )
    if reply.status == AgentStatus.BLOCKED:
        return replace(account, status=AgentStatus.BLOCKED)
    if reply.status == AgentStatus.RATE_LIMITED:
        retry_at = None if reply.retry_after is None else time.time() + reply.retry_after
        return replace(account, status=AgentStatus.RATE_LIMITED, retry_at=retry_at)
    if reply.problem and account.status is AgentStatus.COMPLETE:
        return replace(
            account,
            status=AgentStatus.HARD_FAIL,
            text=f"gave a reply that was not understood: {reply.problem}",
        )
    return account
