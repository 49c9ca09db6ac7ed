"""`run --dry-run`: the run's own decisions, played through as if every task landed."""

from dataclasses import replace
from typing import Any

from looptk.config import Config
from looptk.loop import backlog_view, preflight, selection, triage
from looptk.loop.backlog_view import BacklogView
from looptk.loop.selection import FinishMilestone, Options, Progress, SolveFollowup, StartTask
from looptk.pipeline import statuses
from looptk.pipeline.span import steps_on
from looptk.pipeline.stages import discover
from looptk.project.project import Project
from looptk.project.stops import Stop
from looptk.referee.runners.registry import RUNNERS
from looptk.state.followups import Followup
from looptk.task.suite_runs import baselines_of
from looptk.trunk.view import Trunk


def plan(project: Project, options: Options) -> dict[str, Any]:
    """Return what a run would do. No test is run, so only cached results on trunk are known."""
    preflight.require(project, options.ids)
    trunk = Trunk(project)
    options.span.require_in(trunk.config)
    view = backlog_view.look(project, trunk, baselines_of(project).recalled(trunk.code))
    run = _ImaginedRun(project, options, triage.after_answers(project, view))
    stop = run.play()
    return {
        "dry_run": True,
        "stop": stop.reason,
        "why": stop.why,
        "needs": stop.needs or None,
        "tasks": [],
        "plan": run.plan,
        "waiting": _waiting(run.view, options),
        "stages": [step for step in steps_on(trunk.config) if step in options.span],
        "commands": _commands(trunk.config),
        "problems": _problems(project, view) if run.plan else [],
    }


class _ImaginedRun:
    def __init__(self, project: Project, options: Options, view: BacklogView) -> None:
        self.view = view
        self.plan: list[dict[str, Any]] = []
        self._repository = project.repository
        self._options = options
        self._progress = Progress()

    def play(self) -> Stop:
        """Follow each decision in turn, and return the stop."""
        stop = triage.stop_in_force(self.view) if self._options.once else None
        while not stop:
            stop = self._follow_one_decision()
        return stop

    def _follow_one_decision(self) -> Stop | None:
        self.view = self.view.after_resolving([item for item in self.view.met if item.parks])
        match selection.decide(self.view, self._options, self._progress):
            case StartTask(name):
                self._work_on(name)
            case SolveFollowup(item):
                self._solve(item)
            case FinishMilestone(_, then):
                if then:
                    return then
                self.view = self.view.after_the_boundary()
            case stop:
                assert isinstance(stop, Stop), "with no lane busy, there is nothing to wait for"
                return stop
        return None

    def _work_on(self, name: str) -> None:
        trunk = self.view.trunk
        row = self.view.committed[name]
        link = trunk.link(row)
        is_done = self._is_done_already(name)
        test = str(link) if link else None
        self.plan.append({"id": name, "text": row.text, "test": test, "stale": is_done})
        self._count(landed=not is_done)
        if is_done or self._options.span.closes_rows(trunk.config):
            self.view = self.view.after_closing(name)
        else:
            self._progress = replace(self._progress, left=self._progress.left | {name})

    def _is_done_already(self, name: str) -> bool:
        trunk = self.view.trunk
        link = trunk.link(trunk.rows[name])
        if not link or not self.view.baseline:
            return False
        if statuses.awaits_deployment(self._repository, trunk, name):
            return False
        return discover.needs_no_code(link, self.view.baseline, trunk.config)

    def _solve(self, item: Followup) -> None:
        self.plan.append({"id": item.id, "text": item.title, "test": None, "stale": False})
        self._count(landed=True)
        self.view = self.view.after_resolving([item])

    def _count(self, landed: bool) -> None:
        self._progress = replace(self._progress, ended=self._progress.ended + 1)
        if landed:
            self._progress = replace(self._progress, landed=self._progress.landed + 1)


def _waiting(view: BacklogView, options: Options) -> list[dict[str, str]]:
    still_open = [name for name in options.ids or view.backlog.open if name in view.backlog.open]
    obstacles = {name: view.obstacle(name) for name in still_open}
    return [{"id": name, "why": why} for name, why in obstacles.items() if why]


def _commands(config: Config) -> dict[str, str]:
    commands = {}
    for suite in config.tests:
        commands[f"tests ({suite.cwd})"] = suite.command or RUNNERS.load(suite.runner).command
    for name, gate in config.gates.items():
        commands[f"{name} gate"] = gate if isinstance(gate, str) else f"the plugin {gate.use}"
    for role, agent in vars(config.agents).items():
        if agent:
            commands[role] = str(agent)
    return commands


def _problems(project: Project, view: BacklogView) -> list[str]:
    """Return what the run would meet before its first task."""
    problems = preflight.tool_problems(project, view.trunk)
    if view.baseline and view.trunk.bar().why_red(view.baseline):
        problems.append(
            f"{view.trunk.name} was red when it was last tested, and is repaired first."
        )
    return problems
