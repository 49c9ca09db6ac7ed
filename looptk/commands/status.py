"""The state of a project, for `status`, the dashboard and MCP."""

import itertools
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from looptk.errors import LooptkError
from looptk.loop import backlog_view, preflight
from looptk.project import claims, ready, run_lock
from looptk.project.project import Project
from looptk.state.backlog import Backlog
from looptk.state.requirements import Status
from looptk.task.suite_runs import baselines_of
from looptk.trunk.view import Trunk

_MOST_LISTED = 200

_Obstacle = Callable[[str], str | None]


def overview(project: Project) -> dict[str, Any]:
    """Return the `--json` object of `status`."""
    project.lock.settle()
    backlog = project.files.backlog()
    holders = claims.held(project, backlog)
    aim = ready.aim(project.files, project.warn)
    milestone = ready.open_milestone(aim, backlog)
    note = project.files.pointer().note

    held_back = partial(ready.held_back, aim=aim, backlog=backlog, holders=holders)
    obstacle = _loops_obstacle(project) or held_back
    unclaimed = (name for name in backlog.to_do if name not in holders)
    current = (name for name in unclaimed if backlog[name].milestone == milestone)
    obstacles = {name: obstacle(name) for name in itertools.islice(current, _MOST_LISTED)}
    held_by_the_loop = (name for name, claim in holders.items() if claim.is_loops)

    for warning in backlog.warnings():
        project.warn(warning)
    if aim.problem:
        project.warn(aim.problem)
    return {
        **_progress(backlog),
        "claims": [
            {"id": claim.id, "owner": claim.owner, "since": claim.since}
            for claim in holders.values()
        ],
        "active": next(held_by_the_loop, aim.task),
        "open_followups": len(project.files.open_followups()),
        "trunk": project.trunk.name,
        "milestone": milestone.name if milestone and milestone.name else None,
        "ready": list(itertools.islice(ready.in_order(aim, backlog, holders), _MOST_LISTED)),
        "waiting": [{"id": name, "why": why} for name, why in obstacles.items() if why],
        "set_aside": [{"id": name, "why": why} for name, why in backlog.set_aside.items()],
        "stop": {"stop": note.stop, "why": note.why, "needs": note.needs} if note else None,
        "running": _running(project.runtime),
    }


def _loops_obstacle(project: Project) -> _Obstacle | None:
    """Return the loop's own test of a row; None, with a warning, if the loop cannot run."""
    try:
        trunk = Trunk(project)
        preflight.require_runners(trunk)
        baseline = baselines_of(project).from_disk(trunk.code)
        return backlog_view.look(project, trunk, baseline).obstacle
    except LooptkError as error:
        project.warn(f"The loop cannot run: {error}")
        return None


def _progress(backlog: Backlog) -> dict[str, Any]:
    by_milestone = backlog.counts()
    in_all = sum(by_milestone.values(), Counter[Status]())
    return {
        "counts": {status.value: number for status, number in in_all.items()},
        "milestones": [
            {"name": milestone.name, "complete": counts[Status.COMPLETE], "total": counts.total()}
            for milestone, counts in by_milestone.items()
        ],
    }


def _running(runtime: Path) -> dict[str, Any] | None:
    run = run_lock.current(runtime)
    if not run:
        return None
    activity = run_lock.activity(runtime)
    waits = (each["text"] for each in activity if each["stage"] in ("idle", "wait"))
    return {
        "kind": run.kind,
        "pid": run.pid,
        "since": run.since,
        "waiting": next(waits, None),
        "activity": activity,
    }
