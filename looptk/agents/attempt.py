"""One run of an agent in a folder, whatever the program."""

import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from looptk.agents import questions
from looptk.agents import reply as replies
from looptk.agents.adapters.failures import is_turned_away
from looptk.agents.adapters.registry import adapter_for
from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief
from looptk.agents.reply import Reply
from looptk.agents.sandbox import Sandbox
from looptk.config import Agent
from looptk.process.command import Command
from looptk.process.supervisor import Ending, Finished, Supervisor
from looptk.text import to_bytes

_LARGEST_REPLY = 1 << 20
_HUNG = (Ending.IDLE, Ending.TIMEOUT)


@dataclass(frozen=True)
class AgentResult:
    account: Account
    reply: Reply = field(default_factory=Reply)
    seconds: float = 0
    question: str = ""
    """One on which its last message ends."""

    @property
    def status(self) -> AgentStatus:
        return self.account.status

    @property
    def summary(self) -> str:
        """What went wrong, or else what the agent says of its work."""
        if self.status in (AgentStatus.HARD_FAIL, AgentStatus.BUDGET_EXCEEDED):
            return self.account.text
        return self.reply.summary or self.account.text


@dataclass(frozen=True)
class Site:
    """Where an agent works."""

    cwd: Path
    env: Mapping[str, str]
    supervisor: Supervisor
    sandbox: Sandbox | None = None
    changed: Callable[[], bool] = lambda: False
    """Called now and then while the agent runs: have its files changed since the last call?"""


def attempt(agent: Agent, brief: Brief, site: Site) -> AgentResult:
    """Run the agent once, supervised, and return what it did and said."""
    adapter = adapter_for(agent.use)
    with tempfile.TemporaryDirectory(prefix="looptk-agent-", ignore_cleanup_errors=True) as folder:
        reply_file = Path(folder, "reply.json")
        scratch = Path(folder, "own")
        scratch.mkdir()
        env = _environment(agent, brief, site, reply_file)
        conversation = adapter.start(agent, brief, site.cwd, scratch, env)
        launch = conversation.launch
        argv = launch.argv
        env = {**env, **launch.env}
        if site.sandbox:
            writable = [Path(folder), *_own_paths(adapter, agent, env)]
            argv = site.sandbox.wrap(argv, site.cwd, writable)
            env["TMPDIR"] = folder
        command = Command(
            (*launch.client, *argv),
            site.cwd,
            env,
            agent.timeout,
            to_bytes(launch.prompt or brief.prompt),
            agent.idle_timeout,
            site.changed,
            has_answered=partial(getattr, conversation, "has_answered", False),
            winds_down=bool(launch.client),
        )
        finished = site.supervisor.watch(command, conversation.hear)
        if finished.ending in _HUNG:
            as_if_exited = replace(finished, ending=Ending.EXITED, status=0)
            gave_a_reply = not agent.use and _is_whole(
                _reply(reply_file, conversation.account(as_if_exited), brief)
            )
            if command.has_answered() or gave_a_reply:
                finished = as_if_exited
        account = conversation.account(finished)
        reply = _reply(reply_file, account, brief)
    if not agent.use and finished.succeeded and _is_whole(reply) and is_turned_away(account):
        account = Account(AgentStatus.COMPLETE)  # its own reply outweighs a guess from its output
    question = _question(account, reply)
    if not agent.use:
        account = _of_a_command(account, reply)
    return AgentResult(_settled(agent, account, reply, finished), reply, finished.seconds, question)


def _question(account: Account, reply: Reply) -> str:
    if account.status is not AgentStatus.COMPLETE:
        return ""
    return questions.at_end_of(reply.summary) or questions.at_end_of(account.text)


def _is_whole(reply: Reply) -> bool:
    return not reply.problem and (bool(reply.status) or reply.findings is not None)


def _of_a_command(account: Account, reply: Reply) -> Account:
    """Only a command is believed about its usage, and what it prints is no summary of its work."""
    if account.status is AgentStatus.COMPLETE:
        account = replace(account, text="")
    return replace(account, usage=(reply.usage,)) if reply.usage else account


def _environment(agent: Agent, brief: Brief, site: Site, reply_file: Path) -> dict[str, str]:
    return {
        **site.env,
        **agent.env,
        "LOOPTK_TASK": brief.task,
        "LOOPTK_ROLE": brief.role,
        "LOOPTK_STAGE": brief.stage,
        "LOOPTK_ATTEMPT": str(brief.attempt),
        "LOOPTK_MODEL": agent.model or "",
        "LOOPTK_REPLY": str(reply_file),
    }


def _own_paths(adapter: Adapter, agent: Agent, env: Mapping[str, str]) -> list[Path]:
    """Return what the program may write outside its worktree."""
    home = Path(env.get("HOME") or Path.home())
    return [home / name.removeprefix("~/") for name in (*adapter.folders, *agent.writable)]


def _reply(file: Path, account: Account, brief: Brief) -> Reply:
    """Return the reply in the file, or else the one at the end of the agent's last message."""
    reply = Reply()
    if file.is_file():
        with file.open("rb") as stream:
            data = stream.read(_LARGEST_REPLY)
        reply = replies.parse(data.decode("utf-8-sig", "replace"))
    elif account.status is AgentStatus.COMPLETE:
        reply = replies.at_end_of(account.text)
    return replies.without_examples(reply, brief.prompt)


def _settled(agent: Agent, account: Account, reply: Reply, finished: Finished) -> Account:
    """Return the adapter's account, overruled by how the process ended and by the reply."""
    if finished.ending is Ending.CANCELLED:
        return replace(account, status=AgentStatus.CANCELLED)
    if finished.ending in _HUNG and is_turned_away(account):
        return account  # it was waiting to try again
    if finished.ending is Ending.TIMEOUT:
        text = f"ran out of its {agent.timeout:g} s"
        return replace(account, status=AgentStatus.BUDGET_EXCEEDED, text=text)
    if finished.ending is Ending.IDLE:
        text = f"showed no sign of life for {agent.idle_timeout:g} s"
        return replace(account, status=AgentStatus.HARD_FAIL, text=text)
    if reply.status == AgentStatus.BLOCKED:
        return replace(account, status=AgentStatus.BLOCKED)
    if reply.status == AgentStatus.RATE_LIMITED:
        retry_at = None if reply.retry_after is None else time.time() + reply.retry_after
        return replace(account, status=AgentStatus.RATE_LIMITED, retry_at=retry_at)
    if reply.problem and account.status is AgentStatus.COMPLETE:
        text = f"gave a reply that was not understood: {reply.problem}"
        return replace(account, status=AgentStatus.HARD_FAIL, text=text)
    return account
