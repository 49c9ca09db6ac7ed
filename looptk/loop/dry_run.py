"""`run --dry-run`: the run's own decisions, played through as if every task landed."""

from dataclasses import replace
from typing import Any

from looptk.config import Config
from looptk.loop import backlog_view, preflight, selection, triage
from looptk.loop.backlog_view import BacklogView
from looptk.loop.selection import (
    FinishMilestone,
    Options,
    Progress,
    RepairTrunk,
    SolveFollowup,
    StartTask,
)
from looptk.pipeline import sequence, statuses
from looptk.pipeline.span import steps_on
from looptk.pipeline.stages import discover
from looptk.project.names import BASELINE
from looptk.project.project import Project
from looptk.project.stops import Stop
from looptk.referee.runners.registry import command_of
from looptk.task.session import open_session
from looptk.task.suite_runs import baselines_of
from looptk.task.task import Task
from looptk.trunk import reopening
from looptk.trunk.view import Trunk


def plan(project: Project, options: Options) -> dict[str, Any]:
    """Return what a run would do. No test is run, so only cached results on trunk are known."""
    preflight.require(project, options.ids)
    trunk = Trunk(project)
    options.span.require_in(trunk.config)
    view = backlog_view.look(project, trunk, baselines_of(project).from_disk(trunk.code))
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
        "problems": preflight.tool_problems(project, trunk) if run.plan else [],
    }


class _ImaginedRun:
    def __init__(self, project: Project, options: Options, view: BacklogView) -> None:
        self.view = view
        self.plan: list[dict[str, Any]] = []
        self._project = project
        self._options = options
        self._progress = Progress()

    def play(self) -> Stop:
        """Follow each decision in turn, and return the stop."""
        noted = triage.stop_in_force(self.view)
        if noted and self._options.once:
            return noted
        try:
            while True:  # until a Stop is raised, as in the engine
                self._follow_one_decision()
        except Stop as stop:
            return stop

    def _follow_one_decision(self) -> None:
        self.view = self.view.after_waking()
        match selection.decide(self.view, self._options, self._progress):
            case StartTask(name):
                self._work_on(name)
            case SolveFollowup(item):
                self._add_side_task(item.id, item.title)
                self.view = self.view.after_resolving([item])
            case RepairTrunk():
                self._add_side_task(BASELINE, "Repair trunk")
                self.view = self.view.after_a_repair()
            case FinishMilestone(_, then):
                if then:
                    raise then
                self.view = self.view.after_the_boundary()
            case stop:
                assert isinstance(stop, Stop), "with no lane busy, there is nothing to wait for"
                raise stop

    def _work_on(self, name: str) -> None:
        trunk = self.view.trunk
        row = self.view.trunk_rows[name]
        link = trunk.link(row)
        is_done = self._is_done_already(name)
        test = str(link) if link else None
        has_a_tester = not link and "tests" in trunk.stages_for(row)
        self.plan.append(
            {"id": name, "text": row.text, "test": test, "tester": has_a_tester, "stale": is_done}
        )
        self._count(landed=not is_done)
        if self._options.span.first and not is_done:
            session = open_session(self._project, lambda _: None)
            sequence.require_entry(Task(session, name), self._options.span)
        gets_to_the_end = self._options.span.closes_rows(trunk.config)
        if gets_to_the_end and trunk.config.proposes and not is_done:
            self.view = self.view.after_proposing(name)
        elif gets_to_the_end or is_done:
            self.view = self.view.after_closing(name)
        else:
            self._progress = replace(
                self._progress, through_span=self._progress.through_span | {name}
            )

    def _is_done_already(self, name: str) -> bool:
        trunk = self.view.trunk
        link = trunk.link(trunk.rows[name])
        if not link or not self.view.baseline:
            return False
        if statuses.awaits_deployment(self._project.repository, trunk, name):
            return False
        if not discover.needs_no_code(link, self.view.baseline, trunk.config):
            return False
        is_reopened = reopening.by_a_person(self._project, trunk, name)
        return not is_reopened and not trunk.is_placeholder(link)

    def _add_side_task(self, name: str, text: str) -> None:
        self.plan.append({"id": name, "text": text, "test": None, "tester": False, "stale": False})
        self._count(landed=True)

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
        commands[f"tests ({suite.cwd})"] = command_of(suite)
    for name, gate in config.gates.items():
        commands[f"{name} gate"] = gate if isinstance(gate, str) else f"the plugin {gate.use}"
    for role, agents in vars(config.agents).items():
        if agents:
            commands[role] = ", else ".join(map(str, agents))
    return commands
