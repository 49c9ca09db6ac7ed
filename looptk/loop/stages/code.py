"""One attempt by the coder, in the task's worktree."""

from looptk.agents import attempt as agents
from looptk.agents.attempt import Brief, Result
from looptk.config import FILE
from looptk.errors import Cancelled, FileError
from looptk.git.checkouts import Checkout
from looptk.loop import prompts
from looptk.loop.job import Job
from looptk.loop.stages.check import screen
from looptk.loop.trunk import Trunk
from looptk.loop.workplaces import AGENT
from looptk.referee import preparation


def dispatch(job: Job) -> tuple[Result, str]:
    """Count an attempt, make it, and return its result and its commit."""
    trunk = job.session.trunk()
    agent = trunk.config.agents.playing("coder")
    if not agent:
        raise FileError(FILE, None, "names no agent. Add `agents: {default: {command: ...}}` and commit it.")
    checkout = job.place.open(job.supervisor)
    _start_from(trunk, job, checkout)
    prompt = prompts.coder(job, trunk)
    number = job.remember(attempts=job.record.attempts + 1).attempts
    job.say(f"attempt {number} of {trunk.config.limits.assists + 1}", "code")
    env = preparation.environment(trunk.config, checkout.path, job.project.home)
    env.update(GIT_COMMITTER_NAME=AGENT[0], GIT_COMMITTER_EMAIL=AGENT[1])
    try:
        result = agents.attempt(
            agent, Brief(job.id, "coder", "code", number, prompt), checkout.path, env, job.supervisor
        )
    except Cancelled:
        job.remember(attempts=number - 1)
        raise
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
