"""The state of a project, for `status` and the other doors."""

import itertools
from collections import Counter
from typing import Any

from looptk.errors import LooptkError
from looptk.loop.selection import BacklogView
from looptk.project import claims as claiming
from looptk.project import followups as deferring
from looptk.project import ready as picking
from looptk.project import run_lock as running
from looptk.project.project import Project
from looptk.referee.baselines import Baselines
from looptk.state.requirements import Status
from looptk.trunk.view import Trunk

_MOST = 200


def overview(project: Project) -> dict[str, Any]:
    project.settle()
    backlog, note, run = project.backlog(), project.pointer().note, running.current(project)
    claims, wish, counts = (
        claiming.held(project, backlog),
        picking.aim(project, backlog),
        backlog.counts(),
    )
    milestone = picking.open_milestone(wish, backlog)
    ready = list(itertools.islice(picking.ready(wish, backlog, claims), _MOST))
    try:
        trunk = Trunk(project)
        obstacle = BacklogView(
            project, trunk, Baselines(project.runtime / "baselines").recalled(trunk.code)
        ).obstacle
    except LooptkError as error:
        project.warn(f"The loop cannot run: {error}")
        obstacle = lambda name: picking.held_back(name, wish, backlog, claims)  # noqa: E731
    current = (
        name for name in backlog.open if name not in claims and backlog[name].milestone == milestone
    )
    reasons = ((name, obstacle(name)) for name in itertools.islice(current, _MOST))
    loops = [name for name, claim in claims.items() if claim.is_loops]
    doing = running.activity(project) if run else []
    waiting = next((each["text"] for each in doing if each["stage"] in ("idle", "wait")), None)
    for warning in [*backlog.warnings(), *filter(None, [wish.problem])]:
        project.warn(warning)
    return {
        "counts": {
            status.value: number
            for status, number in sum(counts.values(), Counter[Status]()).items()
        },
        "claims": [
            {"id": claim.id, "owner": claim.owner, "since": claim.since}
            for claim in claims.values()
        ],
        "active": next(iter(loops), wish.task),
        "open_followups": len(deferring.open_items(project)),
        "trunk": project.trunk,
        "milestone": milestone.name or None if milestone else None,
        "milestones": [
            {"name": each.name, "complete": found[Status.COMPLETE], "total": found.total()}
            for each, found in counts.items()
        ],
        "ready": ready,
        "waiting": [{"id": name, "why": why} for name, why in reasons if why],
        "stop": note and {"stop": note.stop, "why": note.why, "needs": note.needs},
        "running": run
        and {
            "kind": run.kind,
            "pid": run.pid,
            "since": run.since,
            "waiting": waiting,
            "activity": doing,
        },
    }
