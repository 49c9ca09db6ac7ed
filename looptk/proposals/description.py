"""What a pull request says. Other people's text in it can close no issue and skip no check."""

from collections.abc import Sequence

from looptk.forge.protocol import Forge
from looptk.project.pulls import Proposal
from looptk.proposals import issue_rows
from looptk.referee.results import Doubt
from looptk.task.task import Task
from looptk.text import clip, digest, printable
from looptk.trunk import messages
from looptk.trunk.landings import Landing

_LONGEST_PART = 10_000
"""GitHub takes a body of 65,536 characters."""


def summary_of(task: Task, proposal: Proposal) -> str:
    """Return what the coder has said of the work, revisions included."""
    latest = task.record.summary
    if latest in proposal.summary:
        return proposal.summary
    return f"{proposal.summary}\n\n{latest}".strip()


def of_a_pull_request(task: Task, forge: Forge, landing: Landing, target: str) -> str:
    view = task.view()
    row = task.row(view)
    return view.render(
        "files/pull_request.md.j2",
        requirement=_safe(task, f"{row.id}: {row.text}"),
        proof=landing.proof,
        test=_safe(task, landing.test),
        target=target,
        tests="".join(landing.trailers.get("Tests", [])),
        is_reviewed="Review" in landing.trailers,
        doubts=_safe(task, "\n".join(map(str, landing.doubts))),
        approved=_safe(task, "\n".join(landing.trailers.get("Approved", []))),
        findings=_safe(task, "\n".join(landing.remarks)),
        summary=_safe(task, landing.summary),
        issue=issue_rows.numbers(view.rows, forge.name).get(task.id),
    )


def of_a_reply(task: Task, proposal: Proposal, doubts: Sequence[Doubt]) -> str:
    return task.trunk().render(
        "files/reply.md.j2",
        requests=_safe(task, "\n".join(proposal.answering.values())),
        head=proposal.head if proposal.head != proposal.asked_at else None,
        summary=_safe(task, task.record.summary),
        doubts=_safe(task, "\n".join(map(str, doubts))),
    )


def mark_of(body: str) -> str:
    return digest(body.split())


def _safe(task: Task, text: str) -> str:
    return messages.inert(clip(task.project.secrets.all().text(printable(text)), _LONGEST_PART))
