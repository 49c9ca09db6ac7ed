"""After a failure, the architect decides how the next attempt is made."""

import enum

from looptk.agents.protocol import AgentStatus, Brief
from looptk.pipeline.stages.check import Submission
from looptk.project import journal
from looptk.project.stops import Reason, Stuck
from looptk.task import agent_calls as calling
from looptk.task import consulting, prompts
from looptk.task.task import Task
from looptk.text import clip, one_line


class Decision(enum.StrEnum):
    RESUME = "resume"
    """The same conversation goes on, with the failure."""
    REDISPATCH = "redispatch"
    """A fresh conversation, with a refined brief."""
    TAKEOVER = "takeover"


def escalate(job: Task, stage: str, role: str, submission: Submission) -> Decision:
    """Decide, and remember it for the next attempt."""
    trunk, decision, advice = job.session.trunk(), Decision.RESUME, ""
    if role != "architect" and trunk.config.agents.playing("architect"):
        job.say("asking the architect how to go on", "escalate")
        diff = clip(job.session.objects.patch(submission.start, submission.tree), 12_000)
        prompt = prompts.render(
            "escalation",
            job,
            job.view(trunk),
            "architect",
            worker=role,
            diff=diff,
            tried=job.record.tried,
        )
        with consulting.scratch_checkout(
            job, submission.commit(submission.tree, submission.base)
        ) as checkout:
            brief = Brief(
                job.id, "architect", "escalate", job.record.attempts, prompt, read_only=True
            )
            result = calling.call(job, brief, checkout, "escalate")
        if result.status is AgentStatus.BLOCKED:
            why = f"the architect is blocked on {job.id}: {one_line(result.summary, 200)}"
            raise Stuck(Reason.BLOCKER, why, "Write your answer in its Notes", result.summary)
        if result.status is AgentStatus.COMPLETE and result.reply.decision in tuple(Decision):
            decision, advice = Decision(result.reply.decision), result.reply.brief
        job.say(f"the architect's decision: {decision}")
    job.remember(decision=decision.value, advice=advice or job.record.advice)
    facts = {
        "task": job.id,
        "milestone": job.milestone,
        "stage": stage,
        "model": None,
        "duration": 0,
        "usage": None,
    }
    journal.append(job.project, "assist", outcome=decision, **facts)
    return decision
