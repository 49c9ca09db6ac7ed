"""`run --dry-run`: the loop's own picking, played through as if every task landed."""

from typing import Any

from looptk.loop import preflight
from looptk.loop.choosing import Options, choose
from looptk.loop.selection import BacklogView
from looptk.pipeline.sequence import STEPS
from looptk.project.project import Project
from looptk.project.stops import Stop
from looptk.referee import runners
from looptk.trunk.view import Trunk


def rehearse(project: Project, options: Options) -> dict[str, Any]:
    preflight.require(project, options.ids)
    trunk, plan = Trunk(project), list[dict[str, Any]]()
    outlook, config = BacklogView(project, trunk), trunk.config
    try:
        while True:
            row = trunk.rows[choose(outlook, options, len(plan))]
            plan.append(
                {"id": row.id, "text": row.text, "test": str(trunk.link(row) or "") or None}
            )
            outlook.suppose_landed(row.id)
    except Stop as stop:
        ending = stop
    commands = {
        f"tests ({suite.cwd})": suite.command or runners.named(suite.runner).command
        for suite in config.tests
    }
    commands |= {f"{name} gate": line for name, line in config.gates.items()}
    commands |= {role: str(agent) for role, agent in vars(config.agents).items() if agent}
    waiting = [
        {"id": name, "why": why}
        for name in options.ids or outlook.backlog.open
        if name in outlook.backlog.open and (why := outlook.obstacle(name))
    ]
    options.span.require_in(config)
    stages = [
        step for step in STEPS if step in (*config.stages, "code", "land") and step in options.span
    ]
    return {
        "dry_run": True,
        "stop": ending.reason,
        "needs": ending.needs or None,
        "tasks": [],
        "plan": plan,
        "waiting": waiting,
        "stages": stages,
        "commands": commands,
    }
