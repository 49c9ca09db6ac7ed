"""What a person's verbs about one task have in common, and the two plainest: `retry` and `skip`."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from looptk.commands.followups import require_person
from looptk.errors import LooptkError, Refusal
from looptk.git import commits
from looptk.project import asks, claims, followups, ready, records, run_lock
from looptk.project.project import Project
from looptk.referee.results import Doubt
from looptk.state import aside, awaiting
from looptk.state.edits import Edit
from looptk.state.followups import Followup
from looptk.state.requirements import BY_A_TESTER
from looptk.task import agent_calls, parking
from looptk.text import argument, printable
from looptk.trunk import closing, messages, move
from looptk.trunk.messages import Trailer
from looptk.trunk.view import Trunk

_LONGEST_NOTE = 4000
_WAS_TAKEN_BACK = "A person has reverted the earlier work on this task. Do not just repeat it."


@dataclass(frozen=True)
class Subject:
    """The task that a person has turned to: a row, or a side task that is parked."""

    project: Project
    trunk: Trunk
    verb: str
    id: str
    parked_behind: Followup | None

    @property
    def key(self) -> str:
        return parking.key_of(self.id, self.trunk.rows, self.project.files.followups())

    @property
    def is_closed(self) -> bool:
        rows = self.trunk.rows
        return self.id in rows and self.id not in rows.open and self.id not in self.trunk.reverted

    def require_idle(self) -> None:
        """A lane that is at work writes the task's record too."""
        holder = claims.held(self.project).get(self.id)
        is_under_way = holder and holder.is_loops and run_lock.current(self.project.runtime)
        if is_under_way and not self.parked_behind:
            raise Refusal(f"The loop is working on {self.id}. Let it finish, or run: looptk stop")

    def commit(
        self,
        title: str,
        edits: Sequence[Edit] = (),
        body: Iterable[str] = (),
        trailers: Sequence[Trailer] = (),
    ) -> str | None:
        """Commit these edits with those that unpark the task. None if nothing has changed."""
        item = self.parked_behind
        answer = parking.answering(self.project, item, f"a person ran `looptk {self.verb}`")
        resolves = [("Resolves", item.id)] if item else []
        message = messages.compose(title, [*trailers, *resolves], body)
        return move.record(self.project, message, [*edits, *answer], always=bool(trailers))


@contextlib.contextmanager
def turning_to(project: Project, verb: str, name: str) -> Iterator[Subject]:
    """Hold the lock for a verb that only a person may use."""
    require_person(verb)
    commits.require_identity(project.home.require_ready())
    with project.lock.writing():
        trunk = Trunk(project)
        item = followups.parked(project.files.followups()).get(name)
        if not item:
            require_committed(project, trunk, name)
        yield Subject(project, trunk, verb, name, item)


def require_committed(project: Project, trunk: Trunk, name: str) -> None:
    if name not in trunk.rows:
        project.files.backlog().require(name)
        advice = f"Commit {project.places.requirements}, with the row's test."
        raise LooptkError(f"{name} is not committed on {trunk.name}. {advice}")


def skip(project: Project, name: str) -> dict[str, Any]:
    """Set a row aside until it is retried. Its work so far is kept."""
    with turning_to(project, "skip", name) as subject:
        require_committed(project, subject.trunk, name)
        if subject.is_closed:
            raise Refusal(f"{name} is COMPLETE. To take it back: looptk undo {argument(name)}")
        edits = closing.unpointing(project.files, subject.trunk, name)
        if name not in subject.trunk.rows.set_aside:
            edits.append(closing.setting_aside(project.places, [name], aside.SKIPPED))
        commit = subject.commit(f"Set {name} aside", edits)
        backlog = project.files.backlog()
        holder = claims.held(project).get(name)
    if holder and not holder.is_loops:
        project.warn(f"{name} is still {holder}. To end that: looptk release {argument(name)}")
    waiting = [each for each in backlog.dependents(name) if each in backlog.open]
    return {"id": name, "commit": commit, "dependents": waiting}


def retry(project: Project, name: str, note: str = "", tester: bool = False) -> dict[str, Any]:
    """Give a task fresh attempts, and take it up again if it is parked or set aside."""
    if len(note) > _LONGEST_NOTE:
        raise LooptkError(f"A note may have {_LONGEST_NOTE:,} characters. Put more in the row.")
    with turning_to(project, "retry", name) as subject:
        subject.require_idle()
        if subject.is_closed:
            raise Refusal(
                f"{name} is COMPLETE. To do it again, first: looptk undo {argument(name)}"
            )
        trunk = subject.trunk
        edits = _taking_up(subject) if name in trunk.rows else []
        if tester:
            edits.append(_asking_for_a_tester(subject))
        _start_afresh(subject, printable(note).strip())
        trailers = [("Reopened", f"{name} (retried)")] if name in trunk.reverted else []
        commit = subject.commit(f"Retry {name}", edits, trailers=trailers)
    item = subject.parked_behind
    return {"id": name, "commit": commit, "unparked": item.id if item else None}


def _taking_up(subject: Subject) -> list[Edit]:
    project = subject.project
    row = subject.trunk.rows[subject.id]
    edits = [closing.setting_aside(project.places, [row.id], "")]
    where = subject.trunk.rows.awaiting_merge.get(row.id)
    if where:
        edits.append(closing.marking(project.places, row.id, awaiting.REVISING, where))
    if not row.is_open:
        edits.append(closing.reopening(project.places, [row]))
    open_milestone = ready.aim(project.files, project.warn).milestone
    if open_milestone and row.milestone < open_milestone:
        edits.append(Edit(project.places.next, "pointer", {"milestone": row.milestone.name}))
    return edits


def _asking_for_a_tester(subject: Subject) -> Edit:
    trunk = subject.trunk
    require_committed(subject.project, trunk, subject.id)
    agent_calls.require_agent(trunk.config, "tester")
    link = trunk.link(trunk.rows[subject.id])
    if link:
        raise Refusal(f"{subject.id} has its test already: {link}")
    changes = {subject.id: {"validation_method": BY_A_TESTER}}
    return Edit(trunk.places.requirements, "cells", {"changes": changes})


def _start_afresh(subject: Subject, note: str) -> None:
    """The counts are reset when the task is next taken up, as for any that was parked."""
    repository = subject.project.repository
    record = records.load(repository, subject.key)
    reason = subject.trunk.rows.set_aside.get(subject.id)
    if reason in (aside.UNDONE, aside.REVERTED) or subject.id in subject.trunk.reverted:
        note = f"{_WAS_TAKEN_BACK}\n{note}".strip()
    unapproved = asks.pending(record)
    feedback = record.feedback
    if unapproved and record.doubts:
        doubts = [str(Doubt(**each)) for each in record.doubts]
        feedback = "\n".join(["A person did not accept work with these doubts:", *doubts])
    elif unapproved and not feedback:
        feedback = "\n".join(["A person did not allow this:", *(ask.text for ask in unapproved)])
    records.update(
        repository,
        subject.key,
        parked=record.parked or "retried",
        note=subject.project.secrets.all().text(note) or record.note,
        feedback=feedback,
        issue_edit={},
        approvals=[each for each in record.approvals if each["rule"] == asks.OLD_TEST],
        redo=record.redo or bool(note or unapproved),
    )
