"""`undo`: takes a landing back by a new commit, if trunk stays green without it."""

import contextlib
from typing import Any

from looptk.commands import steering
from looptk.errors import Refusal
from looptk.git.changes import Entry
from looptk.loop import preflight
from looptk.pipeline import statuses
from looptk.project.names import AGENT
from looptk.project.project import Project
from looptk.project.run_lock import Event
from looptk.referee import links
from looptk.referee.executor import SuiteRequest
from looptk.referee.results import CaseResult, SuiteRun
from looptk.referee.verify import Bar
from looptk.state import aside
from looptk.state.edits import Edit
from looptk.state.requirements import Status
from looptk.task.session import Session
from looptk.text import argument, listed, one_line
from looptk.trunk import closing, landings, messages, move
from looptk.trunk.move import PlannedCommit, TrunkMoved
from looptk.trunk.view import Trunk, code_of

_SET_BY_A_LANDING = ("test_module", "test_function", "requirement_file", "validation_method")


def undo(session: Session, name: str) -> dict[str, Any]:
    """Revert a row's latest landing, and set the row aside."""
    project = session.project
    for _ in range(move.TRIES):
        with steering.turning_to(project, "undo", name) as subject:
            subject.require_idle()
            trunk = subject.trunk
            landing = _landing_of(project, trunk, name)
            planned = _reverting(project, trunk, name, landing)
        with contextlib.suppress(TrunkMoved):
            if planned.code:
                _require_green(session, trunk, name, planned)
            commit = _commit(project, trunk, name, planned)
            if trunk.config.deploys and planned.code:
                project.warn("What was deployed stays live until the next deployment.")
            dependents = project.files.backlog().dependents(name)
            return {"id": name, "reverted": landing, "commit": commit, "dependents": dependents}
    raise TrunkMoved


def _landing_of(project: Project, trunk: Trunk, name: str) -> str:
    steering.require_committed(project, trunk, name)
    if trunk.config.proposes:
        raise Refusal(
            "With `land: pull-request`, work is taken back on the target: "
            "close its pull request, or revert it there."
        )
    is_closed = name not in trunk.rows.open
    has_landed = is_closed or statuses.awaits_deployment(project.repository, trunk, name)
    if name in trunk.reverted or trunk.rows.set_aside.get(name) in (aside.UNDONE, aside.REVERTED):
        raise Refusal(f"{name} has been taken back already.")
    if not has_landed:
        raise Refusal(f"{name} is open. To set it aside, run: looptk skip {argument(name)}")
    landing = landings.of(project.trunk, name)
    if not landing or not trunk.objects.parents(landing.commit):
        raise Refusal(f"No commit of looptk's closed {name}, so there is nothing to revert.")
    return landing.commit


def _reverting(project: Project, trunk: Trunk, name: str, landing: str) -> PlannedCommit:
    parent = trunk.objects.parents(landing)[0]
    code = _without(project, trunk, name, landing, parent)
    cells = _cells_before(name, Trunk(project, parent), Trunk(project, landing), trunk)
    cells |= {"status": Status.MISSING.value, "completed_date": ""}
    edits = [
        Edit(trunk.places.requirements, "cells", {"changes": {name: cells}}),
        closing.setting_aside(trunk.places, [name], aside.UNDONE),
    ]
    title = f"Undo {name}: {trunk.rows[name].text}"
    message = messages.compose(title, [("Reopened", f"{name} (undone)")])
    if code:  # in git's own words, which looptk reads too
        message = message.replace("\n\n", f"\n\nThis reverts commit {landing}.\n\n", 1)
    return PlannedCommit(message, edits, code)


def _without(
    project: Project, trunk: Trunk, name: str, landing: str, parent: str
) -> dict[str, Entry | None]:
    """Return the files to set, so that trunk has everything but this landing."""
    objects = trunk.objects
    with_it, without_it = (code_of(objects, trunk.places, each) for each in (landing, parent))
    tree, conflicts = objects.merge(with_it, trunk.code, without_it)
    if conflicts:
        log = ("log", "--no-show-signature", "--format=%B", f"{landing}..{trunk.commit}")
        lines = project.repository.git(*log, "--", *conflicts).splitlines()
        later = [row for row in trunk.rows.rows if f"Requirement: {one_line(row)}" in lines]
        problem = f"Later commits have changed the same lines of {listed(conflicts)}."
        raise _cannot(name, problem, later, f"Revert it by hand: git revert {landing[:12]}")
    return objects.edits(trunk.code, tree)


def _cells_before(name: str, before: Trunk, after: Trunk, now: Trunk) -> dict[str, str]:
    """Return the earlier value of each cell that the landing set, and nobody has changed since."""
    if name not in before.rows or name not in after.rows:
        return {}

    def cell(version: Trunk, column: str) -> str:
        return version.rows.table.cell(version.rows.rows[name], column)

    return {
        column: cell(before, column)
        for column in _SET_BY_A_LANDING
        if cell(before, column) != cell(after, column) == cell(now, column)
    }


def _require_green(session: Session, trunk: Trunk, name: str, planned: PlannedCommit) -> None:
    """Refuse if a test or a gate would fail that does not now."""
    project = session.project
    preflight.require_runners(trunk)
    tree = move.tree_after(project, trunk.commit, planned)
    move.require_clear(project, trunk.commit, tree, [planned])
    after = Trunk(project, trunk.objects.draft(tree, [trunk.commit], planned.message, AGENT))
    session.observe(Event(name, f"testing {trunk.name} without it", "undo"))
    request = SuiteRequest(after.commit, after.config)
    seen = session.suites.run(request)
    own_link = after.link(after.rows[name])
    bar = Bar(after.config, (*trunk.bar().open_links, *filter(None, [own_link])))
    seen = session.suites.rerun(request, seen, bar.unexpected(seen))
    objections = bar.why_red(seen)
    if objections:
        before = session.suites.fresh_baseline(trunk)
        known = {each.summary for each in trunk.bar().why_red(before)}
        new = [each for each in objections if each.summary not in known]
        if new:
            problem = f"Without it {trunk.name} would be red: {new[0].summary}"
            broken = _rows_of(bar.unexpected(seen), seen, after)
            raise _cannot(name, problem, broken, "Take it out by a new task.")
    session.suites.baselines.store(after.code, seen)


def _rows_of(failures: list[CaseResult], seen: SuiteRun, version: Trunk) -> list[str]:
    failed = set(failures)
    closed = {row.id: version.link(row) for row in version.rows if not row.is_open}
    return [
        name
        for name, link in closed.items()
        if link and not failed.isdisjoint(links.answer(link, seen, version.config.tests).results)
    ]


def _cannot(name: str, problem: str, built_on_it: list[str], otherwise: str) -> Refusal:
    advice = otherwise
    if built_on_it:
        first = f"looptk undo {argument(built_on_it[-1])}"
        advice = f"These rows depend on it: {listed(built_on_it, 20)}. Undo them first: {first}"
    return Refusal(f"{name} was not undone. {problem} {advice}")


def _commit(project: Project, tested: Trunk, name: str, planned: PlannedCommit) -> str | None:
    with project.lock.writing():
        now = Trunk(project)
        if now.code != tested.code or name not in now.rows or now.rows[name] != tested.rows[name]:
            raise TrunkMoved
        return move.advance(project, now.commit, [planned])[0]
