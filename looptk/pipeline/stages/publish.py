"""Puts a proved candidate where it belongs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

from looptk.agents.questions import only_offers_more
from looptk.pipeline.stages import approvals
from looptk.pipeline.stages.candidate import Candidate, Part
from looptk.pipeline.stages.hooks import CommitHooks
from looptk.pipeline.stages.protocol import Verdict
from looptk.project import followups
from looptk.project.retirement import Retirement
from looptk.referee.results import CaseResult, Objection
from looptk.state.edits import Edit
from looptk.state.followups import Followup
from looptk.task import completion
from looptk.task.session import Session
from looptk.task.task import Task
from looptk.text import counted, listed, one_line
from looptk.trunk import messages, move
from looptk.trunk.messages import Trailer
from looptk.trunk.move import PlannedCommit, TrunkMoved
from looptk.trunk.view import Trunk, code_of

_LONGEST_REASON = 600
_MOST_FILES_NAMED = 8


class Publisher(Protocol):
    """A landing calls these methods in the order in which they stand here."""

    def placed(self, trunk: Trunk, parts: Sequence[Part]) -> tuple[Trunk, list[Part]]:
        """Return what the work is to go on top of, and the parts as they apply to that."""
        return trunk, list(parts)

    def tree_to_prove(self, trunk: Trunk, parts: Sequence[Part]) -> str:
        """Return the tree to prove. Raise now, before any test is paid for, if it cannot go out."""

    def for_the_coder(self, objections: Sequence[Objection]) -> Sequence[Objection]:
        """Return what the coder is told when a lone part is refused. May raise Stuck."""
        return objections

    def publish(self, candidate: Candidate, hooks: CommitHooks) -> list[Verdict]:
        """Publish a proved candidate, and return where each part is.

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
            PlannedCommit("", _closing_edits(trunk, part, ahead=parts[:position]), part.code)
            for position, part in enumerate(parts)
        ]
        tree = trunk.commit
        for planned in series:
            tree = move.tree_after(self._project, tree, planned)
        move.require_clear(self._project, trunk.commit, tree, series)
        return tree

    def publish(self, candidate: Candidate, hooks: CommitHooks) -> list[Verdict]:
        drafts = [
            hooks.on_message(commit_message(candidate, part, part.task.record.summary))
            for part in candidate.parts
        ]
        with self._project.lock.writing():
            now = self._trunk.current()
            require_same_bar(candidate.trunk, candidate.parts, now)
            code = code_of(now.objects, now.places, candidate.tree)
            for part in candidate.parts:  # what was set aside is in no other commit
                if part.submission.work != part.submission.base:
                    part.task.refs.keep(part.submission.work)
            self._suites.baselines.store(code, candidate.on_candidate)
            commits = move.advance(self._project, now.commit, self._series(candidate, now, drafts))
            self._suites.flaky.clear()
        return [Verdict(commit or now.commit) for commit in commits]

    def _series(self, candidate: Candidate, trunk: Trunk, drafts: list[str]) -> list[PlannedCommit]:
        series = []
        filed: list[Followup] = []
        for position, part in enumerate(candidate.parts):
            task = part.task
            flaky = self._suites.flaky.values() if position == 0 else ()
            adding, items = filing(task, flaky, pending=filed)
            filed += items
            edits = _closing_edits(trunk, part, ahead=candidate.parts[:position]) + adding
            deploys = task.is_row and trunk.config.deploys
            retirement = Retirement(task.id, task.key, part.submission.work, deploys)
            message = drafts[position] + "".join(f"Followup: {item.id}\n" for item in items)
            series.append(PlannedCommit(message, edits, part.code, [retirement], is_work=True))
        return series


def _closing_edits(trunk: Trunk, part: Part, ahead: Sequence[Part]) -> list[Edit]:
    if not part.task.is_row:
        return []
    return completion.edits(part.task, trunk, {each.row.id for each in ahead})


def filing(
    task: Task, flaky: Iterable[CaseResult], pending: Sequence[Followup] = ()
) -> tuple[list[Edit], list[Followup]]:
    """Return the edits that file what a task's agents and tests have found, and those items."""
    found = followups.of_discoveries(task.id, task.record.discoveries)
    question = task.record.question
    if question and not only_offers_more(question):
        found.append(followups.of_question(task.id, question))
    found += map(followups.of_flaky, flaky)
    return followups.adding(task.project.files, task.project.trunk, found, pending=pending)


def require_same_bar(then: Trunk, parts: Sequence[Part], now: Trunk) -> None:
    """Raise if trunk's code, a row or a claim has changed since these parts were stacked."""
    if now.code != then.code:
        raise TrunkMoved
    for part in parts:
        if part.task.row(now) != part.task.row(then):
            raise TrunkMoved
        part.task.require_held()


def commit_message(candidate: Candidate, part: Part, summary: str) -> str:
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
    if record.coder:
        trailers.append(("Coder", record.coder))
    trailers += [("Set-aside", aside.path) for aside in part.submission.ruling.set_aside]
    doubts = candidate.doubts_about(part)
    approved = approvals.in_force(part.submission, candidate.trunk, doubts)
    trailers += messages.judgement(record, doubts, approved)

    subject = messages.subject(part.row, candidate.trunk.config.commit.subject)
    lead = [
        f"Asked for: {one_line(part.row.text, _LONGEST_REASON)}",
        *_what_changed(candidate, part),
    ]
    return messages.compose(subject, trailers, messages.remarks(record), summary, lead)


def _what_changed(candidate: Candidate, part: Part) -> list[str]:
    by_verb = defaultdict(list)
    for path, entry in part.code.items():
        verb = "Changes" if candidate.trunk.has(path) else "Adds"
        by_verb[verb if entry else "Deletes"].append(path)
    return [f"{verb} {listed(paths, _MOST_FILES_NAMED)}." for verb, paths in by_verb.items()]
