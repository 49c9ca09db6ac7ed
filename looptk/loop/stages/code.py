"""One attempt by the coder, in the task's worktree."""

from looptk.agents.attempt import Result
from looptk.agents.protocol import Brief, Status
from looptk.errors import Cancelled
from looptk.git.checkouts import Checkout
from looptk.loop import calling, prompts
from looptk.loop.job import Job
from looptk.loop.stages.check import screen
from looptk.loop.stops import Stop
from looptk.loop.trunk import Trunk
from looptk.loop.workplaces import AGENT


def dispatch(job: Job) -> tuple[Result, str]:
    """Count an attempt, make it, and return its result and its commit."""
    trunk = job.session.trunk()
    checkout = job.place.open(job.supervisor)
    _start_from(trunk, job, checkout)
    checkout.withhold(trunk.config.holdout)
    prompt = prompts.coder(job, trunk)
    number = job.remember(attempts=job.record.attempts + 1).attempts
    job.say(f"attempt {number} of {trunk.config.limits.assists + 1}", "code")
    use = calling.agent_for(trunk, "coder").use
    earlier, _, conversation = job.record.conversation.partition(" ")
    try:
        result = calling.call(
            job, Brief(job.id, "coder", "code", number, prompt, resume=conversation * (earlier == use)), checkout
        )
    except (Cancelled, Stop):
        job.remember(attempts=number - 1)
        raise
    # A conversation that ended in failure may be what failed.
    resumable = result.status is not Status.HARD_FAIL and result.account.conversation
    job.remember(conversation=f"{use} {resumable}" if resumable else "")
    return result, job.place.save(checkout)


def _start_from(trunk: Trunk, job: Job, checkout: Checkout) -> None:
    """Bring the work onto today's trunk with the protected files put back, and any conflict marked."""
    objects = job.session.objects
    work = job.place.work(checkout)
    assert work
    submission = screen(job, work, trunk)
    if submission.base == trunk.commit and not submission.ruling.put_back:
        return
    work = job.place.save(checkout)
    tree, _ = submission.merged(trunk.commit)
    unchanged = tree == objects.tree(trunk.commit)
    checkout.switch(
        trunk.commit if unchanged else objects.draft(tree, [trunk.commit], f"Work on {job.key}\n", AGENT),
        job.place.branch,
    )
