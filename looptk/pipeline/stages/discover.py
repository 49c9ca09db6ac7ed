"""Many open rows are already done. This closes them without writing any code."""

from looptk.agents.protocol import AgentStatus, Brief
from looptk.pipeline import statuses
from looptk.pipeline.stages import check, deploy, review
from looptk.pipeline.stages.protocol import Land
from looptk.referee import citations, links
from looptk.referee.results import CaseOutcome
from looptk.task import agent_calls as calling
from looptk.task import consulting, prompts
from looptk.task.task import Task
from looptk.trunk import closing, messages
from looptk.trunk import move as advance

STALE = "stale"


def by_test(job: Task, land: Land) -> str | None:
    """Always on, and needs no agent. Returns the closing commit."""
    session, trunk = job.session, job.session.trunk()
    link = trunk.link(job.row(trunk))
    answer = link and links.answer(link, session.baseline(trunk), trunk.config.tests)
    if not answer or answer.missing or deploy.awaits(trunk, job.id):
        return None
    if answer.passed:
        with session.turn():
            (verified,) = statuses.on_trunk(session, job.id, STALE)
        return verified.commit
    if all(
        result.outcome is CaseOutcome.PASSED or result.detail.startswith("[XPASS")
        for result in answer.results
    ):
        # Only a strict xfail marker keeps it from passing, and landing nothing takes that away.
        return None if trunk.config.deploys else land(check.screen(job, trunk.commit, trunk)).commit
    return None


def by_agent(job: Task) -> str | None:
    """For a row with no test: "already done" needs citations that exist, and a reviewer who agrees."""
    session, trunk = job.session, job.session.trunk()
    row = job.row(trunk)
    if trunk.link(row) or "discover" in job.record.finished:
        return None
    job.say("looking whether it is done already", "discover")
    brief = Brief(
        job.id,
        "architect",
        "discover",
        1,
        prompts.render("discover", job, trunk, "architect"),
        read_only=True,
    )
    with consulting.scratch_checkout(job, trunk.commit) as checkout:
        result = calling.call(job, brief, checkout, "discover")
    cited = (
        result.reply.citations
        if result.status is AgentStatus.COMPLETE and result.reply.done
        else ()
    )
    invented = [each for each in cited if not citations.confirms(each, trunk.read)]
    if invented:
        job.say(f"not closed: {invented[0]} is cited, and does not exist")
    claim = "\n".join([result.reply.summary, *cited])
    if (
        cited
        and not invented
        and not review.review(check.screen(job, trunk.commit, trunk), "discover", claim)
    ):
        with session.turn(), job.project.writing():
            now = session.trunk()
            if job.row(now) == row and all(citations.confirms(each, now.read) for each in cited):
                trailers = [
                    ("Requirement", job.id),
                    ("Closed-by", "review, with no test"),
                    ("CaseOutcome", STALE),
                ]
                message = messages.compose(
                    f"Close {job.id}: it is done already",
                    [*trailers, *(("Cited", each) for each in cited)],
                    [result.reply.summary],
                )
                step = closing.step(now, message, {row: "Found done, by review."}, reviewed=True)
                return advance.advance(job.project, now.commit, [step])[0]
    job.remember(finished=[*job.record.finished, "discover"])
    return None
