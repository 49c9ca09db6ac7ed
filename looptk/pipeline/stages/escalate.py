"""After a failure, the architect decides how the next attempt is made."""

import enum

from looptk.agents.protocol import AgentStatus, Brief
from looptk.pipeline.stages.protocol import Stage
from looptk.pipeline.stages.submission import as_it_stands
from looptk.project import journal
from looptk.task import agent_calls, prompts
from looptk.task.task import Task
from looptk.text import clip

_LONGEST_DIFF = 12_000


class NextAttempt(enum.StrEnum):
    RESUME = "resume"
    """The same conversation goes on, with the failure."""
    REDISPATCH = "redispatch"
    """A fresh conversation, with a refined brief."""
    TAKEOVER = "takeover"
    """The architect makes the attempt itself."""


def escalate(task: Task, stage: Stage) -> NextAttempt:
    """Decide, and remember it for the next attempt. With no architect to ask, it is RESUME."""
    decision = NextAttempt.RESUME
    advice = ""
    if stage.role != "architect" and task.trunk().config.agents.playing("architect"):
        decision, advice = _ask_the_architect(task, stage)
        task.say(f"the architect's decision: {decision}")
    task.remember(decision=decision.value, advice=advice or task.record.advice)
    journal.append(
        task.project.runtime,
        "assist",
        outcome=decision,
        task=task.id,
        milestone=task.milestone,
        stage=stage.name,
        model=None,
        duration=0,
        usage=None,
    )
    return decision


def _ask_the_architect(task: Task, stage: Stage) -> tuple[NextAttempt, str]:
    """Return the architect's decision, and its brief for the next attempt."""
    task.say("asking the architect how to go on", "escalate")
    submission = as_it_stands(task, stage.guard)
    prompt = prompts.render(
        "escalation",
        task,
        task.view(),
        "architect",
        worker=stage.role,
        diff=clip(submission.patch(), _LONGEST_DIFF),
        tried=task.record.tried,
    )
    brief = Brief(task.id, "architect", "escalate", task.record.attempts, prompt)
    result = agent_calls.consult(task, brief, submission.commit(submission.tree, submission.base))
    agent_calls.stuck_if_blocked(task, "architect", result)
    if result.status is AgentStatus.COMPLETE and result.reply.decision in tuple(NextAttempt):
        return NextAttempt(result.reply.decision), result.reply.brief
    return NextAttempt.RESUME, ""
