"""Tests trunk, and corrects the rows' statuses from what it sees."""

import contextlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from looptk.errors import LooptkError, Refusal
from looptk.git import commits
from looptk.git.repository import Repository
from looptk.project import records
from looptk.project.asks import Ask
from looptk.project.run_lock import Event
from looptk.referee import linked_tests, verify
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.results import Doubt, Objection, SuiteRun
from looptk.state.requirements import Requirement, Status
from looptk.task.session import Session
from looptk.task.task import Task
from looptk.text import argument, counted, slug
from looptk.trunk import closing, landings, messages, move, reopening
from looptk.trunk.messages import Trailer
from looptk.trunk.move import TrunkMoved
from looptk.trunk.view import Trunk

NOT_LIVE = Objection("deploy", "It has not been checked live yet. To deploy it, run: looptk run")
_UNREVIEWED = Doubt("unreviewed", "closed by `verify --all`, which asks no reviewer")


@dataclass(frozen=True)
class Verified:
    """The result of `check` or `verify` for one row."""

    id: str
    objections: Sequence[Objection]
    status: Status
    changed: bool = False
    """The status was changed, by `commit`."""
    commit: str | None = None
    set_aside: Sequence[Objection] = ()
    doubts: Sequence[Doubt] = ()
    url: str | None = None
    """Of its pull request."""

    def as_json(self) -> dict[str, Any]:
        set_aside = [each.path for each in self.set_aside]
        return {**asdict(self), "passed": not self.objections, "set_aside": set_aside}


class Examined(NamedTuple):
    """The judgement of a row's code, where that is on trunk already."""

    objections: Sequence[Objection]
    doubts: tuple[Doubt, ...] = ()
    approvals: Sequence[Ask] = ()


def awaits_deployment(repository: Repository, trunk: Trunk, name: str) -> bool:
    """Return whether a row's code has landed, or may have, and nobody has seen it live."""
    if not trunk.config.deploys or name not in trunk.rows.open:
        return False
    has_landed = records.load(repository, slug(name)).landed
    return has_landed or trunk.rows[name].status is Status.PARTIAL


def verify_trunk(session: Session, name: str | None) -> list[Verified]:
    """Test trunk once, and correct the status of one row, or of each that has a linked test."""
    commits.require_identity(session.project.home.require_ready())
    for _ in range(move.TRIES):
        trunk = session.trunk.current()
        rows = [trunk.rows[name]] if name else list(trunk.rows)
        left_alone = {*trunk.rows.set_aside, *trunk.rows.in_pull_requests}
        rows = [row for row in rows if name or row.id not in left_alone]
        linked = {row: link for row in rows if (link := trunk.link(row))}
        if not linked:
            return []
        session.observe(Event(name or "", f"testing {trunk.name}", "verify"))
        only = tuple(linked.values()) if name else None
        request = SuiteRequest(trunk.commit, trunk.config, only, gates=False)
        seen = session.suites.run_on_trunk(trunk, request)
        require_sound(seen, trunk)
        with contextlib.suppress(TrunkMoved):
            return _correct(session, trunk, linked, seen)
    raise keeps_moving(trunk, name)


def require_sound(seen: SuiteRun, trunk: Trunk) -> None:
    if seen.faults:
        raise Refusal(f"{verify.run_faults(seen, trunk.config)[0]}\nNo status was changed.")


def keeps_moving(trunk: Trunk, name: str | None) -> LooptkError:
    again = f"looptk verify {argument(name) if name else '--all'}"
    return LooptkError(f"{trunk.name} keeps moving. When it is quiet, run: {again}")


def placeholder(link: Link) -> Objection:
    summary = f"{link} is a placeholder, which no code can make fail. Write the test."
    return Objection("placeholder", summary, needs_person=True)


def objection_to_closing(task: Task, trunk: Trunk, link: Link) -> Objection | None:
    """Return why a passing test cannot close this row by itself."""
    if trunk.is_placeholder(link):
        return placeholder(link)
    reopened = reopening.by_a_person(task.project, trunk, task.id)
    # A person who verifies has had the row, and any change since may be their answer to it.
    if reopened and not (task.is_by_hand and trunk.open_files_as_at(reopened.commit)):
        summary = (
            "A person has reopened this row although its test passes, and nothing was changed. "
            "Read its notes, and do what they ask."
        )
        return Objection("no-change", summary)
    return None


def close(task: Task, tested: Trunk, examined: Examined, outcome: str) -> Verified:
    """Close a row whose code on trunk has been examined. Raises TrunkMoved.

    `outcome` is the word for the commit's trailer.
    """
    project = task.project
    commits.require_identity(project.home.require_ready())
    row = task.row(tested)
    link = tested.link(row)
    trailers: list[Trailer] = [("Requirement", row.id), ("Verified-by", link), ("Outcome", outcome)]
    trailers += messages.judgement(task.record, examined.doubts, examined.approvals)
    title = f"Close {row.id}: its test already passes"
    message = messages.compose(title, trailers, messages.remarks(task.record))
    with project.lock.writing():
        now = task.trunk()
        _require_unchanged(tested, now, [row])
        planned = closing.commit(project, now, message, {row: f"Verified by {link}."})
        (commit,) = move.advance(project, now.commit, [planned])
    return Verified(
        row.id, [], Status.COMPLETE, changed=True, commit=commit, doubts=examined.doubts
    )


def _correct(
    session: Session, tested: Trunk, linked: dict[Requirement, Link], seen: SuiteRun
) -> list[Verified]:
    """Close the open rows whose tests passed, and reopen the closed ones whose tests did not."""
    project = session.project
    objections = {row: _why_not_done(session, tested, row, seen) for row in linked}
    closed = {row: link for row, link in linked.items() if row.is_open and not objections[row]}
    reopened = {row: link for row, link in linked.items() if not row.is_open and objections[row]}
    doubts = (_UNREVIEWED,) if tested.config.reviews else ()

    commit = None
    with project.lock.writing():
        now = session.trunk.current()
        _require_unchanged(tested, now, [*closed, *reopened])
        if closed or reopened:
            how = {row: f"Verified by {link}." for row, link in closed.items()}
            planned = closing.commit(project, now, _message(closed, reopened, doubts), how)
            edits = [*planned.edits, closing.reopening(project.places, list(reopened))]
            (commit,) = move.advance(project, now.commit, [replace(planned, edits=edits)])

    def result(row: Requirement) -> Verified:
        if row in closed:
            return Verified(row.id, [], Status.COMPLETE, changed=True, commit=commit, doubts=doubts)
        if row in reopened:
            return Verified(row.id, objections[row], Status.PARTIAL, changed=True, commit=commit)
        return Verified(row.id, objections[row], row.status)

    return [result(row) for row in linked]


def _why_not_done(
    session: Session, tested: Trunk, row: Requirement, seen: SuiteRun
) -> list[Objection]:
    link = tested.link(row)
    assert link
    is_not_live = awaits_deployment(session.project.repository, tested, row.id)
    has_landed = is_not_live or not row.is_open
    tests = linked_tests.compare(link, tested.config, seen, None, has_landed)
    objections = verify.linked(tests, tested.config)
    if objections or not row.is_open:
        return objections
    if is_not_live:
        return [NOT_LIVE]
    if tested.is_placeholder(link):
        return [placeholder(link)]
    record = records.load(session.project.repository, slug(row.id))
    is_held = record.bounced or record.asked or tested.config.doubts == "park"
    if is_held or reopening.by_a_person(session.project, tested, row.id):
        summary = f"It is not closed in bulk. To judge it, run: looptk verify {argument(row.id)}"
        return [Objection("review", summary)]
    return []


def _require_unchanged(tested: Trunk, now: Trunk, rows: list[Requirement]) -> None:
    same_rows = all(row.id in now.rows and now.rows[row.id] == row for row in rows)
    if now.code != tested.code or not same_rows:
        raise TrunkMoved


def _message(
    closed: dict[Requirement, Link], reopened: dict[Requirement, Link], doubts: Sequence[Doubt]
) -> str:
    rows = [*closed, *reopened]
    if len(rows) > 1:
        title = f"Correct the status of {counted(len(rows), 'row')} from their tests"
    elif closed:
        title = f"Close {rows[0].id}: its test already passes"
    else:
        title = f"Reopen {rows[0].id}: its test fails"
    trailers: list[Trailer] = []
    for row, link in closed.items():
        trailers += [("Requirement", row.id), ("Verified-by", link)]
        trailers += [("Doubt", landings.spelled(doubt)) for doubt in doubts]
    if closed:
        trailers.append(("Outcome", "verified"))
    trailers += [("Reopened", f"{row.id} ({link})") for row, link in reopened.items()]
    return messages.compose(title, trailers)
