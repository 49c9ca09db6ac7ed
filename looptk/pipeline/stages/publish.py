"""Puts a proved candidate where it belongs."""

from collections.abc import Sequence
from typing import Protocol

from looptk.pipeline.stages import approvals
from looptk.pipeline.stages.candidate import Candidate, Part
from looptk.pipeline.stages.hooks import CommitHooks
from looptk.project import followups
from looptk.project.retirement import Retirement
from looptk.state.edits import Edit
from looptk.state.followups import Followup
from looptk.task.session import Session
from looptk.text import counted
from looptk.trunk import closing, messages, move, phase_documents
from looptk.trunk.messages import Trailer
from looptk.trunk.move import PlannedCommit, TrunkMoved
from looptk.trunk.view import Trunk, code_of


class Publisher(Protocol):
    def tree_to_prove(self, trunk: Trunk, parts: Sequence[Part]) -> str:
        """Return the tree to prove. Raise now, before any test is paid for, if it cannot go out."""

    def publish(self, candidate: Candidate, hooks: CommitHooks) -> list[str]:
        """Publish a proved candidate, and return each part's commit.

        Raises TrunkMoved if the proof no longer holds.
        """


class TrunkPublisher(Publisher):
    """Moves the local trunk, with one commit for each task: its code, its status and NEXT.md."""

    def __init__(self, session: Session) -> None:
        self._project = session.project
        self._trunk = session.trunk
        self._suites = session.suites

    def tree_to_prove(self, trunk: Trunk, parts: Sequence[Part]) -> str:
        series = [
            PlannedCommit("", self._closing_edits(trunk, part, ahead=parts[:position]), part.code)
            for position, part in enumerate(parts)
        ]
        tree = trunk.commit
        for planned in series:
            tree = move.tree_after(self._project, tree, planned)
        move.require_clear(self._project, trunk.commit, tree, series)
        return tree

    def publish(self, candidate: Candidate, hooks: CommitHooks) -> list[str]:
        drafts = [hooks.on_message(_commit_message(candidate, part)) for part in candidate.parts]
        with self._project.lock.writing():
            now = self._trunk.current()
            _require_same_bar(candidate, now)
            code = code_of(now.objects, now.places, candidate.tree)
            for part in candidate.parts:  # what was set aside is in no other commit
                if part.submission.work != part.submission.base:
                    part.task.refs.keep(part.submission.work)
            self._suites.baselines.store(code, candidate.on_candidate)
            commits = move.advance(self._project, now.commit, self._series(candidate, now, drafts))
            self._suites.flaky.clear()
        return [commit or now.commit for commit in commits]

    def _series(self, candidate: Candidate, trunk: Trunk, drafts: list[str]) -> list[PlannedCommit]:
        project = self._project
        series = []
        filed: list[Followup] = []
        for position, part in enumerate(candidate.parts):
            task = part.task
            found = followups.of_discoveries(task.id, task.record.discoveries)
            if position == 0:
                found += map(followups.of_flaky, self._suites.flaky.values())
            filing, items = followups.adding(project.files, project.trunk, found, pending=filed)
            filed += items
            edits = self._closing_edits(trunk, part, ahead=candidate.parts[:position]) + filing
            deploys = task.is_row and trunk.config.deploys
            retirement = Retirement(task.id, task.key, part.submission.work, deploys)
            message = drafts[position] + "".join(f"Followup: {item.id}\n" for item in items)
            series.append(PlannedCommit(message, edits, part.code, [retirement], is_work=True))
        return series

    def _closing_edits(self, trunk: Trunk, part: Part, ahead: Sequence[Part]) -> list[Edit]:
        """Return the edits to the state files and documents that go with one part's code."""
        project = self._project
        task = part.task
        if not task.is_row:
            return []
        if trunk.config.deploys:  # only a live check closes the row
            return [*task.linking(), closing.reopening(project.places, [part.row])]
        if part.link:
            how = f"Landed by looptk, verified by {part.link}."
        else:
            how = "Landed by looptk after review. No test proves it."
        closed_ahead = {each.row.id for each in ahead}
        return [
            *task.linking(),
            *closing.edits(project, trunk, [part.row], closed_ahead, reviewed=not part.link),
            *phase_documents.on_landing(task.view(trunk), part.row, how, project.warn),
        ]


def _require_same_bar(candidate: Candidate, now: Trunk) -> None:
    """Raise if trunk's code, a row or a claim has changed since the candidate was built."""
    then = candidate.trunk
    if now.code != then.code:
        raise TrunkMoved
    for part in candidate.parts:
        if part.task.row(now) != part.task.row(then):
            raise TrunkMoved
        part.task.require_held()


def _commit_message(candidate: Candidate, part: Part) -> str:
    record = part.task.record
    before = len(candidate.on_trunk.passed)
    after = len(candidate.on_candidate.passed)
    others = len(candidate.parts) - 1

    trailers: list[Trailer] = [("Requirement" if part.task.is_row else "Solves", part.row.id)]
    if part.link:
        trailers.append(("Verified-by", part.link))
    elif part.task.is_row:
        trailers.append(messages.CLOSED_BY_REVIEW)
    trailers.append(("Tests", f"{before} -> {after} ({after - before:+})"))
    if others:
        trailers.append(("Batch", f"tested with {counted(others, 'other task')}"))
    if "tests" in record.finished:
        trailers.append(("Tests-written-by", "a model"))
    if record.attempts_in_all:
        trailers.append(("Attempts", record.attempts_in_all))
    trailers += [("Set-aside", aside.path) for aside in part.submission.ruling.set_aside]
    doubts = candidate.doubts_about(part)
    approved = approvals.in_force(part.submission, candidate.trunk, doubts)
    trailers += messages.judgement(record, doubts, approved)

    subject = messages.subject(part.row, candidate.trunk.config.commit.subject)
    return messages.compose(subject, trailers, messages.remarks(record), quoted=record.summary)
