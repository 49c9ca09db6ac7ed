"""Calls the agent that plays a role: within the budget, through any usage limit, watching trunk."""

import dataclasses
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from looptk.agents.attempt import AgentResult, attempt
from looptk.agents.protocol import AgentStatus, Brief
from looptk.agents.usage import Usage
from looptk.config import FILE, Agent, Config
from looptk.errors import Cancelled, FileError
from looptk.git.checkouts import Checkout
from looptk.project import costs, journal
from looptk.project.costs import Spend
from looptk.project.stops import HOW_TO_ANSWER, Reason, Stop, Stuck, pause_after
from looptk.task import stand_ins
from looptk.task.agent_site import site_for
from looptk.task.task import Task
from looptk.text import one_line

_MOST_TRIES = 12
_MOST_DISCOVERIES = 5
_LONGEST_WAIT = 8 * 86400


class Charge(NamedTuple):
    """How a call is counted against the task's attempts."""

    make: Callable[[], object] = lambda: None
    refund: Callable[[], object] = lambda: None


def require_agent(config: Config, role: str) -> None:
    if not config.agents.playing(role):
        problem = f"names no {role}. Add `agents.{role}` or `agents.default`, and commit it."
        raise FileError(FILE, None, problem)


def consult(task: Task, brief: Brief, commit: str) -> AgentResult:
    """Ask an agent about a commit, in a checkout from which nothing is ever taken."""
    with task.scratch_checkout(commit) as checkout:
        return call(task, dataclasses.replace(brief, read_only=True), checkout, kind=brief.stage)


def call(
    task: Task, brief: Brief, checkout: Checkout, kind: str, charge: Charge = Charge()
) -> AgentResult:
    """Run the role's first agent that is not at a usage limit, and again after each such limit.

    `kind` is the journal's word. The brief's `resume` and the result's `conversation` are spelled
    as a record has them. Raises Cancelled, or a Stop that is no fault of the task's.
    """
    config = task.trunk().config
    require_agent(config, brief.role)
    players = stand_ins.playing(config, brief.role)
    accounts = [each.account for each in players]
    pauses = task.session.pauses
    speaker, _, conversation = brief.resume.partition(" ")
    conversations = {speaker: conversation}
    failures: Counter[str] = Counter()
    while True:
        player = players[pauses.first_free(accounts, lambda text: task.say(text, "wait"))]
        own_brief = dataclasses.replace(brief, resume=conversations.get(player.speaker, ""))
        with stand_ins.credited(task, player, brief):
            result = _charged_call(task, player.agent, own_brief, checkout, kind, charge)
        conversation = result.account.conversation
        if result.status is not AgentStatus.RATE_LIMITED:
            break

        cause = one_line(result.summary, 100) or "it gave no reason"
        retry_at = _when_to_retry(result.account.retry_at, failures[player.account])
        pauses.extend(player.account, retry_at, cause)
        conversations[player.speaker] = conversation or own_brief.resume
        failures[player.account] += 1
        if failures[player.account] == _MOST_TRIES:
            who = f"the {brief.role}, {player.agent},"
            why = f"{who} was unavailable {_MOST_TRIES} times running: {cause}"
            needs = "See that its service is up and your plan has room. Then run: looptk run"
            raise Stop(Reason.BLOCKER, why, needs)

    if player is not players[0]:
        task.session.note(f"{player.name} has stood in for the {brief.role}, {players[0].name}.")
    spelled = f"{player.speaker} {conversation}" if conversation else ""
    account = dataclasses.replace(result.account, conversation=spelled)
    return dataclasses.replace(result, account=account)


def _charged_call(
    task: Task, agent: Agent, brief: Brief, checkout: Checkout, kind: str, charge: Charge
) -> AgentResult:
    """Charge before the call, so that a crash wins nothing. Refund what is not the task's fault."""
    charge.make()
    try:
        result = _one_call(task, agent, brief, checkout, kind)
    except (Cancelled, Stop):
        charge.refund()
        raise
    if result.status is AgentStatus.RATE_LIMITED:
        charge.refund()
    return result


def _one_call(task: Task, agent: Agent, brief: Brief, checkout: Checkout, kind: str) -> AgentResult:
    _require_budget(task.trunk().config, task.session.ledger.cost)
    result = _watched_attempt(task, agent, brief, checkout)
    _account_for(task, agent, brief, result, kind)
    if result.status is AgentStatus.CANCELLED:
        raise Cancelled
    if result.account.misconfigured:
        why = f"the {brief.role}, {agent}, was turned away: {one_line(result.summary, 200)}"
        advice = f"Log in to it, see to its account, or fix its key or model in {FILE}"
        raise Stop(Reason.BLOCKER, why, f"{advice}. Then run: looptk run")
    return result


def stuck_if_blocked(task: Task, role: str, result: AgentResult) -> None:
    """Raise Stuck, with the agent's question, if it replied that it is blocked."""
    if result.status is AgentStatus.BLOCKED:
        question = result.summary or "it gave no reason"
        why = f"the {role} is blocked on {task.id}: {one_line(question, 200)}"
        raise Stuck(Reason.BLOCKER, why, HOW_TO_ANSWER, question)


def _when_to_retry(stated: float | None, failures: int) -> float:
    now = time.time()
    # A reset that has already passed says nothing of when to try again.
    if stated and stated > now - 2:
        return min(stated, now + _LONGEST_WAIT) + 1
    return now + pause_after(failures)


def _require_budget(config: Config, spent: float) -> None:
    cap = config.limits.cost
    if cap is not None and spent >= cap:
        why = f"this run has cost ${spent:.2f}, and limits.cost is ${cap:.2f}"
        raise Stop(Reason.BUDGET, why, "To spend as much again, run: looptk run")


def _watched_attempt(task: Task, agent: Agent, brief: Brief, checkout: Checkout) -> AgentResult:
    """Run the agent once, and undo any move of trunk that it makes."""
    with task.supervisor.primed() as supervisor, task.session.trunk.watching(task.key):
        site = site_for(task, brief, checkout, supervisor)
        if task.trunk().config.cluster:
            from looptk.task import on_cluster  # late: few runs need it

            result = on_cluster.attempt(task, agent, brief, site)
        else:
            result = attempt(agent, brief, site)
        result = task.supervisor.mask().within(result)
        if not brief.read_only:
            _keep_discoveries(task, result)
        return result


def _keep_discoveries(task: Task, result: AgentResult) -> None:
    """Record the reply's followups now: after a crash the work may land with no further call."""
    new = [dataclasses.asdict(each) for each in result.reply.followups]
    by_title = {each["title"]: each for each in [*task.record.discoveries, *new]}
    task.remember(discoveries=list(by_title.values())[:_MOST_DISCOVERIES])


def _account_for(task: Task, agent: Agent, brief: Brief, result: AgentResult, kind: str) -> None:
    """Add a call to the ledger and the journal."""
    session = task.session
    usages = result.account.usage or [Usage()]
    spends = [Spend(task.id, brief.role, agent.model, usage) for usage in usages]
    session.ledger.spends.extend(spends)
    models = ", ".join(usage.model for usage in usages if usage.model) or None
    total = costs.totalled(spends)

    if all(spend.substituted for spend in spends):
        session.note(f"The {brief.role} was asked to use {agent.model}, and used {models}.")
    has_a_cap = task.trunk().config.limits.cost is not None
    if has_a_cap and total["cost"] is None and result.status is AgentStatus.COMPLETE:
        session.note(f"The {brief.role} reports no cost, so limits.cost cannot hold it.")
    journal.append(
        task.project.runtime,
        kind,
        task=task.id,
        milestone=task.milestone,
        outcome=result.status,
        role=brief.role,
        stage=brief.stage,
        model=models,
        duration=round(result.seconds, 2),
        usage=total,
    )
