"""The agents that may play a role: what each is called, and which of them wrote the code."""

import contextlib
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from looptk.agents.protocol import Brief
from looptk.config import Agent, Config
from looptk.process.programs import is_assignment
from looptk.task.task import Task
from looptk.text import digest


class Player(NamedTuple):
    agent: Agent
    name: str
    """Fit for a commit, and unlike that of any other in the role's list."""
    speaker: str
    """Whose a conversation is, as a record spells it."""

    @property
    def account(self) -> str:
        """What is the same for the agents that share a usage limit."""
        agent = self.agent
        program = (agent.use, agent.command, agent.program, agent.args)
        return digest(program, agent.endpoint, agent.key_env, agent.model, agent.env)


def playing(config: Config, role: str) -> list[Player]:
    agents = config.agents.playing(role)
    names = [_name_of(agent) for agent in agents]
    players = []
    for position, agent in enumerate(agents):
        name = names[position]
        if names.count(name) > 1:
            name += f" no. {position + 1}"
        speaker = f"{role}:{agent.use}"
        if position:
            speaker += f"#{position}"
        players.append(Player(agent, name, speaker))
    return players


def _name_of(agent: Agent) -> str:
    """Return the program's name, without a command's folders and arguments, and the model's."""
    words = (agent.command or "").split()
    program = next((word for word in words if not is_assignment(word)), agent.use)
    if agent.use == "acp":
        program = agent.program
    name = posixpath.basename(str(program)).strip("'\"")
    return f"{name} ({agent.model})" if agent.model else name


@contextlib.contextmanager
def credited(task: Task, player: Player, brief: Brief) -> Iterator[None]:
    """Where the coder is a list, add this agent to the code's authors if the block changes it."""
    has_stand_ins = len(task.trunk().config.agents.playing("coder")) > 1
    if not has_stand_ins or brief.stage != "code":
        yield
        return
    before = _tree_of_the_work(task)
    try:
        yield
    finally:
        name = task.supervisor.mask().text(player.name)
        authors = task.record.coder.split(", ") if task.record.coder else []
        if name not in authors and _tree_of_the_work(task) != before:
            task.remember(coder=", ".join([*authors, name]))


def _tree_of_the_work(task: Task) -> str | None:
    work = task.worktree.work()
    return work and task.objects.tree(work)
