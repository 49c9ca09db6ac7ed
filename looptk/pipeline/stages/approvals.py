"""Holds work for a person's approval, and says which approvals it rests on."""

from collections.abc import Sequence

from looptk.git.changes import Change
from looptk.pipeline.stages import bounces
from looptk.pipeline.stages.exemptions import mark_of
from looptk.pipeline.stages.submission import Submission, ask_a_person
from looptk.project import asks
from looptk.project.asks import Ask
from looptk.project.stops import Reason, Stuck
from looptk.referee.results import Doubt
from looptk.text import counted, digest, listed
from looptk.trunk.view import Trunk


def require_for_doubts(submission: Submission, trunk: Trunk, doubts: tuple[Doubt, ...]) -> None:
    """With `doubts: park`, raise Stuck unless a person has approved this work with these doubts."""
    task = submission.task
    if not doubts or trunk.config.doubts != "park":
        return
    ask = _about_doubts(submission, trunk, doubts)
    if ask.mark in asks.approved_marks(task.record):
        return
    ask_a_person(submission, [ask], doubts)
    why = f"{task.id} passes, with {counted(len(doubts), 'doubt')}"
    raise Stuck(Reason.BLOCKER, why, "", "\n".join(map(str, doubts)))


def require_for_old_tests(submission: Submission, edits: Sequence[Change]) -> None:
    """Raise Stuck unless a person has approved each of the tester's edits of an old test."""
    task = submission.task
    wanted = [
        Ask(mark_of(each), asks.OLD_TEST, f"{each.path} was {each.verb} by the tester", each.path)
        for each in edits
    ]
    if {ask.mark for ask in wanted} <= asks.approved_marks(task.record):
        return
    ask_a_person(submission, wanted)
    paths = listed(each.path for each in edits)
    why = f"{task.id} contradicts an old test, and the tester would change {paths}"
    raise Stuck(Reason.BLOCKER, why, "")


def _about_doubts(submission: Submission, trunk: Trunk, doubts: tuple[Doubt, ...]) -> Ask:
    places = sorted((each.kind, each.path or "", each.text) for each in doubts)
    kinds = listed(dict.fromkeys(each.kind for each in doubts))
    mark = digest(submission.seal("code", trunk), places)
    return Ask(mark, asks.DOUBTS, f"the work, in spite of its doubts: {kinds}")


def in_force(submission: Submission, trunk: Trunk, doubts: tuple[Doubt, ...]) -> list[Ask]:
    """Return the approvals that are of this very work."""
    record = submission.task.record
    if not record.approvals:
        return []
    marks = [_about_doubts(submission, trunk, doubts).mark]
    found = asks.approved_among(record, marks) + of_files(submission)
    return found + bounces.overruling(submission, "code", trunk)


def of_files(submission: Submission) -> list[Ask]:
    """Return the approvals of files in this work, or in the artefacts that land with it."""
    task = submission.task
    record = task.record
    marks = set(submission.exempted)
    if record.artefacts:
        marks.update(map(mark_of, task.objects.changes(record.artefacts_base, record.artefacts)))
    return asks.approved_among(record, marks)
