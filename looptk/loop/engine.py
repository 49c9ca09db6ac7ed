"""The loop: take a person's answers, decide, test trunk, start a lane, and again until a stop."""

from looptk.config import Config
from looptk.errors import Cancelled, HomeNotReady, InTheWay
from looptk.loop import backlog_view, ending, preflight, recovery, selection, stop_note, triage
from looptk.loop.lanes import Lanes
from looptk.loop.limits import RunLimits
from looptk.loop.selection import (
    Decision,
    FinishMilestone,
    Options,
    Progress,
    SolveFollowup,
    StartTask,
    Wait,
)
from looptk.project.stops import Stop
from looptk.referee.results import SuiteRun
from looptk.task.report import Report
from looptk.task.session import Session
from looptk.trunk import push
from looptk.trunk.view import Trunk


class Loop:
    def __init__(self, session: Session, options: Options) -> None:
        self._session = session
        self._project = session.project
        self._options = options
        self._lanes = Lanes(session, options)
        self._limits = RunLimits(session, options.unattended, self._lanes.count_landed)
        self._milestone: str | None = None
        self._config_with_tools: Config | None = None
        self._tasks_pushed = 0

    def run(self) -> Report:
        """Work until there is a reason to stop. The caller holds the run lock."""
        preflight.require(self._project, self._options.ids)
        self._options.span.require_in(self._project.trunk_config())
        try:
            with self._limits.enforced(), self._lanes.open():
                recovery.recover(self._project, self._session.trunk)
                while True:
                    has_acted = self._act_if_a_lane_is_free()
                    self._lanes.collect(wait=not has_acted)
        except (Stop, Cancelled, InTheWay, HomeNotReady) as error:
            stop = ending.stop_for(error, self._limits.exceeded)
        self._limits.settle(stop)
        return ending.conclude(self._session, stop, self._milestone, self._lanes.reports)

    def _act_if_a_lane_is_free(self) -> bool:
        """Take one step. Returns False if there is nothing to do until a lane ends."""
        if self._lanes.are_full:
            return False
        try:
            return self._act()
        except HomeNotReady:
            if self._lanes.busy:  # a person may well be back on trunk before any lane needs it
                return False
            raise

    def _act(self) -> bool:
        if self._session.cancel.is_set():
            raise Cancelled
        triage.take_answers(self._project, self._session.trunk)
        self._push_if_due()

        # Trunk is tested only if there is work to start. Its results may then change the choice.
        decision = self._decide()
        if not isinstance(decision, StartTask | SolveFollowup):
            return self._carry_out(decision)
        trunk = self._session.trunk.current()
        self._require_tools(trunk)
        baseline = self._session.suites.baseline(trunk)
        if self._lanes.collect():  # one ended during that test, which may have been long
            return True
        faults = trunk.bar().why_red(baseline)
        if faults and self._lanes.busy:
            return False
        if faults:
            self._lanes.start_repair(faults)
            return True

        decision = self._decide(baseline, tested=trunk)
        if isinstance(decision, StartTask | SolveFollowup):
            return self._carry_out(decision)
        # Cached results never stop a run, so the next step decides with fresh ones.
        self._session.suites.fresh_baseline(trunk)
        return True

    def _decide(self, baseline: SuiteRun | None = None, tested: Trunk | None = None) -> Decision:
        """Decide with `baseline` if it still holds, else with what this run has seen of trunk."""
        session = self._session
        with self._project.lock.held():
            trunk = session.trunk.current()
            if not tested or tested.code != trunk.code:
                baseline = session.suites.baselines.witnessed(trunk.code)
            view = backlog_view.look(self._project, trunk, baseline)
        progress = self._progress()
        self._milestone = selection.current_milestone(view, progress)
        for item in selection.followups_left_to_a_person(view, self._options, progress):
            due = f"{item.id} is due, since {item.resolves_when}: {item.title}"
            session.note(f"{due}. See: looptk followup list")
        return selection.decide(view, self._options, progress)

    def _progress(self) -> Progress:
        lanes = self._lanes
        return Progress(
            ended=len(lanes.reports),
            landed=self._limits.used.landed,
            fruitless=lanes.fruitless,
            busy=frozenset(lanes.busy),
            left=frozenset(report.id for report in lanes.reports if report.left),
            milestone=self._milestone,
        )

    def _carry_out(self, decision: Decision) -> bool:
        """Returns False if the decision is to wait."""
        match decision:
            case StartTask(name):
                stop_note.clear(self._project)
                self._lanes.start_task(name)
            case SolveFollowup(item):
                self._lanes.start_followup(item)
            case FinishMilestone(name, then):
                ending.finish_milestone(self._project, name, self._session.ledger)
                if then:
                    raise then
            case Wait():
                return False
            case Stop():
                raise decision
        return True

    def _require_tools(self, trunk: Trunk) -> None:
        """Check the programs that the configuration names, once for each version of it."""
        if trunk.config != self._config_with_tools:
            preflight.require_tools(self._project, trunk)
            self._config_with_tools = trunk.config

    def _push_if_due(self) -> None:
        ended = len(self._lanes.reports)
        is_due = self._session.trunk.current().config.push and ended > self._tasks_pushed
        if is_due and push.between_deployments(self._project):
            self._tasks_pushed = ended
