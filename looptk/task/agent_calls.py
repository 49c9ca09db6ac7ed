"""Calls the agent that plays a role: within the budget, through any usage limit, and with an eye on trunk."""

import contextlib
import dataclasses
import posixpath
import time
from collections.abc import Callable, Iterator

from looptk.agents import attempt as agents
from looptk.agents.attempt import AgentResult, Site
from looptk.agents.protocol import AgentStatus, Brief
from looptk.agents.sandbox import Sandbox
from looptk.agents.usage import Usage
from looptk.cluster import coordinator
from looptk.cluster.errands import Attempt, Attempted, Work
from looptk.config import FILE, Agent
from looptk.errors import Cancelled, FileError, LooptkError
from looptk.git import bundles
from looptk.git.checkouts import Checkout
from looptk.project import costs as ledger
from looptk.project import journal
from looptk.project.costs import Spend
from looptk.project.stops import Reason, Stop, pause_after
from looptk.referee import preparation
from looptk.referee.policy import Response
from looptk.task.task import Task
from looptk.text import one_line
from looptk.trunk import bypass
from looptk.trunk.view import Trunk

_MOST_TRIES = 12
_MOST_DISCOVERIES = 5
_LONGEST_WAIT = 8 * 86400


def agent_for(trunk: Trunk, role: str) -> Agent:
    if agent := trunk.config.agents.playing(role):
        return agent
    raise FileError(
        FILE, None, f"names no {role}. Add `agents.{role}` or `agents.default`, and commit it."
    )


def call(job: Task, brief: Brief, checkout: Checkout, kind: str = "dispatch") -> AgentResult:
    """`kind` is the journal's word for this call. Raises Cancelled, or a Stop that is no fault of the task's."""
    session = job.session
    agent = agent_for(session.trunk(), brief.role)
    name = agent.use or str(agent.command)
    for pause in map(pause_after, range(_MOST_TRIES)):
        _wait_for(job, name)
        _require_budget(job)
        with _watching(job):
            result = _attempt(job, agent, brief, _site(job, brief, checkout))
            if not brief.read_only:
                _keep_discoveries(job, result)
        _account_for(job, agent, brief, result, kind)
        if result.status is AgentStatus.CANCELLED:
            raise Cancelled
        if result.account.misconfigured:
            why = f"the {brief.role}, {agent}, was turned away: {one_line(result.summary, 200)}"
            raise Stop(
                Reason.BLOCKER,
                why,
                f"Log in to it, or mend its key or model in {FILE}. Then run: looptk run",
            )
        if result.status is not AgentStatus.RATE_LIMITED:
            return result
        stated = min(result.account.retry_at or 0, time.time() + _LONGEST_WAIT)
        # A reset that has already passed says nothing of when to try again.
        until = stated + 1 if stated > time.time() - 2 else time.time() + pause
        session.pauses[name] = max(
            session.pauses.get(name, (0.0, "")), (until, one_line(result.summary, 100))
        )
        brief = dataclasses.replace(brief, resume=result.account.conversation or brief.resume)
    why = f"the {brief.role}, {agent}, was unavailable {_MOST_TRIES} times running: {one_line(result.summary, 100)}"
    raise Stop(
        Reason.BLOCKER,
        why,
        "See that its service is up and your plan has room. Then run: looptk run",
    )


def _attempt(job: Task, agent: Agent, brief: Brief, site: Site) -> AgentResult:
    if not job.session.trunk().config.cluster:
        return agents.attempt(agent, brief, site)
    return _attempt_on_cluster(job, agent, brief, site)


def _attempt_on_cluster(job: Task, agent: Agent, brief: Brief, site: Site) -> AgentResult:
    """Like an attempt on this machine, it leaves the agent's work in `site.cwd` as it grows."""
    checkout, own, config = Checkout(site.cwd), job.place.checkout(), job.session.trunk().config
    # Any other checkout, such as the one for wiring, holds something that must stay off the task's branch.
    is_tasks = own is not None and own.path == checkout.path
    commit = job.place.save(checkout) if is_tasks else checkout.head()
    assert commit

    def take(work: Work) -> None:
        if work.commit == checkout.head():
            return
        bundles.unpack(job.project.repository, work.bundle)
        if is_tasks:
            job.place.keep(work.commit)
            job.place.reset(work.commit)
        else:
            checkout.switch(work.commit)
        checkout.withhold(config.holdout)

    # A conversation is on the disk of the worker that had it.
    what = Attempt(
        commit,
        config,
        agent,
        dataclasses.replace(brief, resume=""),
        site.sandbox,
        bypass.committer(job.key),
    )
    outcome = coordinator.send(job.project, what, site.supervisor, job.say, take)
    assert isinstance(outcome, Attempted)
    if outcome.work:
        take(outcome.work)
    return outcome.result


def _keep_discoveries(job: Task, result: AgentResult) -> None:
    """At once: after a stop or a crash the work may land with no further call."""
    found = {
        each["title"]: each
        for each in [*job.record.discoveries, *map(dataclasses.asdict, result.reply.followups)]
    }
    job.remember(discoveries=list(found.values())[:_MOST_DISCOVERIES])


def _wait_for(job: Task, name: str) -> None:
    """A limit holds for every lane that uses the same agent."""
    until, why = job.session.pauses.get(name, (0.0, ""))
    if until > time.time():
        job.say(
            f"waiting until {time.strftime('%a %H:%M:%S', time.localtime(until))} for a usage limit or an outage: {why}",
            "wait",
        )
    # By the wall clock, in slices: a machine that sleeps stops the other.
    while (left := job.session.pauses.get(name, (0.0, ""))[0] - time.time()) > 0:
        if job.session.stopping.is_set() or job.session.cancel.wait(min(left, 1)):
            raise Cancelled
    if job.session.cancel.is_set():
        raise Cancelled


def _require_budget(job: Task) -> None:
    cap, spent = job.session.trunk().config.limits.cost, job.session.spent
    if cap is not None and spent >= cap:
        why = f"this run has cost ${spent:.2f}, and limits.cost is ${cap:.2f}"
        raise Stop(Reason.BUDGET, why, "To spend as much again, run: looptk run")


def _account_for(job: Task, agent: Agent, brief: Brief, result: AgentResult, kind: str) -> None:
    project, trunk = job.project, job.session.trunk()
    spends = [
        Spend(job.id, brief.role, agent.model, usage) for usage in result.account.usage or [Usage()]
    ]
    job.session.spends.extend(spends)
    models = ", ".join(spend.usage.model for spend in spends if spend.usage.model) or None
    if all(spend.substituted for spend in spends):
        job.session.warn(f"The {brief.role} was asked to use {agent.model}, and used {models}.")
    usage = ledger.totalled(spends)
    if (
        trunk.config.limits.cost is not None
        and usage["cost"] is None
        and result.status is AgentStatus.COMPLETE
    ):
        job.session.warn(f"The {brief.role} reports no cost, so limits.cost cannot hold it.")
    facts = {
        "role": brief.role,
        "stage": brief.stage,
        "model": models,
        "duration": round(result.seconds, 2),
        "usage": usage,
    }
    journal.append(
        project, kind, task=job.id, milestone=job.milestone, outcome=result.status, **facts
    )


def _site(job: Task, brief: Brief, checkout: Checkout) -> Site:
    trunk = job.session.trunk()
    env = preparation.environment(trunk.config, checkout.path, job.project.home) | bypass.committer(
        job.key
    )
    sandbox = None
    if trunk.config.sandbox:
        sandbox = Sandbox(
            ["."] if brief.read_only else _closed_paths(trunk) if brief.stage == "code" else []
        )
    return Site(
        checkout.path,
        env,
        job.supervisor,
        sandbox,
        (lambda: False) if brief.read_only else _snapshots(job, checkout),
    )


def _closed_paths(trunk: Trunk) -> list[str]:
    """The protected files, with a folder standing for all of its own where none of those is open."""
    closed, mixed = [], {""}
    for path, _ in trunk.objects.files(trunk.commit):
        if (rule := trunk.policy.rule_for(path)) and rule.response is not Response.SET_ASIDE:
            closed.append(path)
        else:
            while (path := posixpath.dirname(path)) not in mixed:
                mixed.add(path)

    def widest(path: str) -> str:
        folder = posixpath.dirname(path)
        return (
            widest(folder)
            if folder not in mixed and trunk.policy.rule_for(f"{folder}/new")
            else path
        )

    return sorted(set(map(widest, closed)))


def _snapshots(job: Task, checkout: Checkout) -> Callable[[], bool]:
    """Keeps the work as it grows, so that not even the agent's own `git reset` loses it."""
    trees = [job.session.objects.tree(job.place.tip() or job.project.tip())]

    def changed() -> bool:
        with contextlib.suppress(LooptkError, OSError):  # files come and go under git's hands
            if (work := job.place.work(checkout)) and (
                tree := job.session.objects.tree(work)
            ) != trees[0]:
                trees[0] = tree
                job.place.keep(work)
                return True
        return False

    return changed


@contextlib.contextmanager
def _watching(job: Task) -> Iterator[None]:
    job.session.watching[job.key] = job.remember(watch=job.session.trunk().commit).watch
    try:
        yield
    finally:
        end_watch(job)


def end_watch(job: Task) -> None:
    """Also called for a task whose run died while its agent was at work."""
    start = job.record.watch
    try:
        if start:
            bypass.undo(job.project, {job.key: start})
    finally:
        job.session.watching.pop(job.key, None)
        if start:
            job.remember(watch="")
