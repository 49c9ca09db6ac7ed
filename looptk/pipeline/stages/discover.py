"""Many open rows are already done. This closes them without writing any code."""

import contextlib
from collections.abc import Sequence

from looptk.agents.protocol import AgentStatus, Brief
from looptk.config import Config
from looptk.pipeline import statuses
from looptk.pipeline.stages import already_done, inspection, review
from looptk.pipeline.stages.protocol import Land, feedback_of
from looptk.pipeline.stages.review import Question
from looptk.pipeline.stages.submission import nothing
from looptk.referee import citations, linked_tests
from looptk.referee.links import Link
from looptk.referee.results import SuiteRun
from looptk.state.requirements import Requirement
from looptk.task import agent_calls, prompts
from looptk.task.report import Outcome
from looptk.task.task import Task
from looptk.trunk import closing, messages, move, reopening
from looptk.trunk.move import TrunkMoved
from looptk.trunk.view import Trunk


def by_test(task: Task, land: Land) -> str | None:
    """Close a row whose test passes on trunk, and return the commit. This is always on."""
    for _ in range(move.TRIES):
        trunk = task.trunk()
        link = task.link(trunk)
        if not link:
            return None
        baseline = task.session.suites.baseline(trunk)
        if statuses.awaits_deployment(task.project.repository, trunk, task.id):
            return None
        if not needs_no_code(link, baseline, trunk.config):
            return None
        with contextlib.suppress(TrunkMoved):
            return _close_if_it_holds(task, trunk, link, baseline, land)
    return None


def _close_if_it_holds(
    task: Task, trunk: Trunk, link: Link, baseline: SuiteRun, land: Land
) -> str | None:
    examined = already_done.examine(task, trunk, link)
    if examined.objections:
        task.say(f"not closed as stale: {examined.objections[0].summary}")
        task.remember(feedback=task.record.feedback or feedback_of(examined.objections))
        return None
    if linked_tests.compare(link, trunk.config, baseline, None).passed:
        with task.session.turn.taken():
            return statuses.close(task, trunk, examined, Outcome.STALE).commit
    submission = nothing(task, trunk)
    inspection.remember(submission, trunk, submission.tree, examined.doubts)
    return land(submission).commit  # landing takes the xfail marker off


def needs_no_code(link: Link, baseline: SuiteRun, config: Config) -> bool:
    """Return whether the linked tests pass on trunk, or would without their xfail markers."""
    tests = linked_tests.compare(link, config, baseline, None)
    if tests.passed:
        return True
    if tests.now.missing or config.deploys:
        return False
    return all(result.passes_but_for_its_marker for result in tests.not_passed)


def by_agent(task: Task) -> str | None:
    """Close a row with no test that the architect finds done, and return the commit.

    That takes citations which exist, and a reviewer who agrees.
    """
    trunk = task.trunk()
    row = task.row(trunk)
    if trunk.link(row) or "discover" in task.record.finished:
        return None
    if reopening.by_a_person(task.project, trunk, task.id):
        return None
    task.say("looking whether it is done already", "discover")
    prompt = prompts.render("discover", task, trunk, "architect")
    brief = Brief(task.id, "architect", "discover", 1, prompt)
    result = agent_calls.consult(task, brief, trunk.commit)
    reply = result.reply

    commit = None
    if result.status is AgentStatus.COMPLETE and reply.done and reply.citations:
        invented = [each for each in reply.citations if not citations.confirms(each, trunk.read)]
        claim = "\n".join([reply.summary, *reply.citations])
        if invented:
            task.say(f"not closed: {invented[0]} is cited, and does not exist")
        elif not review.review(nothing(task, trunk), "discover", Question(claim)):
            commit = _close(task, row, reply.summary, reply.citations)
    if not commit:
        task.remember(finished=[*task.record.finished, "discover"])
    return commit


def _close(task: Task, row: Requirement, summary: str, cited: Sequence[str]) -> str | None:
    """Commit the row's closing, unless the row or what was cited has changed meanwhile."""
    project = task.project
    with task.session.turn.taken(), project.lock.writing():
        now = task.trunk()
        if task.row(now) != row or not all(citations.confirms(each, now.read) for each in cited):
            return None
        trailers = [("Requirement", task.id), messages.CLOSED_BY_REVIEW, ("Outcome", Outcome.STALE)]
        trailers += [("Cited", each) for each in cited]
        message = messages.compose(f"Close {task.id}: it is done already", trailers, [summary])
        planned = closing.commit(
            project, now, message, {row: "Found done, by review."}, reviewed=True
        )
        return move.advance(project, now.commit, [planned])[0]
