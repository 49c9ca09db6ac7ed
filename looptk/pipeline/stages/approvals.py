"""Holds work for a person's approval, and says which approvals it rests on."""

from dataclasses import asdict

from looptk.pipeline.stages import bounces
from looptk.pipeline.stages.submission import Submission
from looptk.project import asks
from looptk.project.asks import Ask
from looptk.project.stops import Reason, Stuck
from looptk.referee.results import Doubt
from looptk.text import argument, counted, digest, listed
from looptk.trunk.view import Trunk


def require_for_doubts(submission: Submission, trunk: Trunk, doubts: tuple[Doubt, ...]) -> None:
    """With `doubts: park`, raise Stuck unless a person has approved this work with these doubts."""
    task = submission.task
    if not doubts or trunk.config.doubts != "park":
        return
    ask = _about_doubts(submission, trunk, doubts)
    if ask.mark in asks.approved_marks(task.record):
        return
    task.remember(asked=asks.stored([ask]), doubts=[asdict(each) for each in doubts])
    name = argument(task.id)
    why = f"{task.id} passes, with {counted(len(doubts), 'doubt')}"
    advice = f"If the work is right (looptk show {name})"
    detail = "\n".join(map(str, doubts))
    raise Stuck(Reason.BLOCKER, why, advice, detail, answer=f"looptk approve {name}")


def _about_doubts(submission: Submission, trunk: Trunk, doubts: tuple[Doubt, ...]) -> Ask:
    places = sorted((each.kind, each.path or "", each.text) for each in doubts)
    kinds = listed(dict.fromkeys(each.kind for each in doubts))
    mark = digest(submission.seal("code", trunk), places)
    return Ask(mark, asks.DOUBTS, f"the work, in spite of its doubts: {kinds}")


def in_force(submission: Submission, trunk: Trunk, doubts: tuple[Doubt, ...]) -> list[Ask]:
    """Return the approvals that are of this very work."""
    marks = [_about_doubts(submission, trunk, doubts).mark]
    found = asks.approved_among(submission.task.record, marks)
    return found + bounces.overruling(submission, "code", trunk)
