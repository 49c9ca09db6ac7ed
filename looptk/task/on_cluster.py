"""An agent's attempt, made on a worker of the cluster."""

import dataclasses

from looptk.agents.attempt import AgentResult, Site
from looptk.agents.protocol import Brief
from looptk.cluster import coordinator
from looptk.cluster.errands import Attempt, Attempted, Work
from looptk.config import Agent
from looptk.git import bundles
from looptk.git.checkouts import Checkout
from looptk.task.task import Task
from looptk.trunk import bypass


def attempt(task: Task, agent: Agent, brief: Brief, site: Site) -> AgentResult:
    """Run the agent on a worker. Its work appears in `site.cwd` as it grows, as it would here."""
    config = task.trunk().config
    checkout = Checkout(site.cwd)
    # Any other checkout, such as the one for wiring, holds what must stay off the task's branch.
    is_the_tasks = task.worktree.is_in(checkout)
    start = task.worktree.save(checkout) if is_the_tasks else checkout.head()
    assert start

    def take(work: Work) -> None:
        if work.commit == checkout.head():
            return
        bundles.unpack_to_scratch(task.project.repository, work.bundle)
        if is_the_tasks:
            task.worktree.reset(work.commit)
        else:
            checkout.switch(work.commit)
        checkout.withhold(config.holdout)

    # A conversation is on the disk of the worker that had it, so none can be resumed.
    fresh_brief = dataclasses.replace(brief, resume="")
    env = bypass.committer(task.key) | {"LOOPTK_LANE": str(task.lane)}
    errand = Attempt(start, config, agent, fresh_brief, site.sandbox, env)
    outcome = coordinator.send(task.project.trunk, errand, site.supervisor, task.say, take)
    assert isinstance(outcome, Attempted)
    if outcome.work:
        take(outcome.work)
    return outcome.result
