"""The loop. In each turn it takes a person's answers, decides, and does one thing."""

import enum
from dataclasses import replace

from looptk.config import Config
from looptk.errors import Cancelled, HomeNotReady, InTheWay, Unavailable
from looptk.loop import (
    backlog_view,
    ending,
    preflight,
    preloading,
    pruning,
    recovery,
    selection,
    stop_note,
    triage,
)
from looptk.loop.backlog_view import BacklogView
from looptk.loop.lanes import Lanes
from looptk.loop.limits import RunLimits
from looptk.loop.pushing import Pushes
from looptk.loop.selection import (
    Decision,
    FinishMilestone,
    Options,
    Progress,
    RepairTrunk,
    SolveFollowup,
    StartTask,
    Wait,
    Work,
)
from looptk.project.stops import Stop
from looptk.referee.results import SuiteRun
from looptk.task import home_comparison
from looptk.task.report import Report
from looptk.task.session import Session
from looptk.trunk.view import Trunk


class _Turn(enum.Enum):
    ACTED = enum.auto()
    IDLE = enum.auto()
    """There is nothing to do until a lane ends."""


class Loop:
    def __init__(self, session: Session, options: Options) -> None:
        self._session = session
        self._project = session.project
        self._options = options
        self._lanes = Lanes(session, options)
        self._limits = RunLimits(session, options.unattended, self._lanes.count_against_limit)
        self._milestone: str | None = None
        self._config_with_tools: Config | None = None
        self._pushes = Pushes(session)
        self._ended_at_last_fetch: int | None = None
        session.suites.while_trunk_is_tested = preloading.load

    def run(self) -> Report:
        """Work until there is a reason to stop. The caller holds the run lock."""
        preflight.require(self._project, self._options.ids)
        self._options.span.require_in(self._project.trunk_config())
        with self._limits.enforced(), self._session.trunk.pinning():
            stop = self._work()
            ending.put_everything_down(self._session, stop)
            self._pushes.at_the_end(stop, len(self._lanes.reports))
        self._limits.settle(stop)
        pruning.prune(self._project)
        return ending.report_of(self._session, stop, self._milestone, self._lanes.reports)

    def _work(self) -> Stop:
        try:
            with self._lanes.open():
                recovery.recover(self._project, self._session.trunk)
                while True:  # until a Stop is raised
                    turn = self._take_a_turn_if_a_lane_is_free()
                    self._lanes.collect(wait=turn is _Turn.IDLE)
        except (Stop, Cancelled, InTheWay, HomeNotReady, Unavailable) as error:
            return ending.stop_for(error, self._limits.exceeded)

    def _take_a_turn_if_a_lane_is_free(self) -> _Turn:
        if self._lanes.are_full:
            return _Turn.IDLE
        try:
            return self._take_a_turn()
        except HomeNotReady:
            if self._lanes.busy:  # a person may finish their rebase before any lane needs trunk
                return _Turn.IDLE
            raise

    def _take_a_turn(self) -> _Turn:
        if self._session.cancel.is_set():
            raise Cancelled
        self._follow_pull_requests()
        triage.take_answers(self._project, self._session.trunk)
        self._pushes.catch_up(len(self._lanes.reports))
        view = self._look()
        self._milestone = selection.current_milestone(view, self._progress())
        self._note_due_followups(view)

        decision = selection.decide(view, self._options, self._progress())
        if isinstance(decision, Work | RepairTrunk):
            self._require_tools(view.trunk)
            if not view.baseline:
                return self._start_from_the_cache_or_test_trunk(view)
            self._compare_with_home(view.trunk, view.baseline)
        return self._carry_out(decision)

    def _follow_pull_requests(self) -> None:
        """At the start, and between tasks if one's pull request may have merged by itself."""
        config = self._session.trunk.current().config
        ended = len(self._lanes.reports) if config.pull_requests.auto_merge != "never" else 0
        if config.proposes and ended != self._ended_at_last_fetch and not self._lanes.busy:
            from looptk.proposals import following  # late: few runs need it

            self._ended_at_last_fetch = ended
            following.look(self._session)

    def _look(self) -> BacklogView:
        """Return the backlog as it is now, with trunk's results if this run has seen them."""
        with self._project.lock.held():
            trunk = self._session.trunk.current()
            baseline = self._session.suites.baselines.from_this_process(trunk.code)
            return backlog_view.look(self._project, trunk, baseline)

    def _start_from_the_cache_or_test_trunk(self, view: BacklogView) -> _Turn:
        """An earlier run's results may start work. Only fresh ones may stop a run or repair."""
        suites = self._session.suites
        cached = suites.baselines.from_disk(view.trunk.code)
        if cached:
            view = replace(view, baseline=cached)
            decision = selection.decide(view, self._options, self._progress())
            if isinstance(decision, Work):
                self._compare_with_home(view.trunk, cached)
                return self._carry_out(decision)
        suites.fresh_baseline(view.trunk)
        return _Turn.ACTED  # and the next turn decides with those results

    def _compare_with_home(self, trunk: Trunk, baseline: SuiteRun) -> None:
        """Once a run, say so if the gate skips tests that the person's own checkout passes."""
        if not self._lanes.reports and not self._lanes.busy:
            warning = home_comparison.skipped_only_in_the_gate(self._session, trunk, baseline)
            if warning:
                self._session.note(warning)

    def _progress(self) -> Progress:
        lanes = self._lanes
        return Progress(
            ended=len(lanes.reports),
            landed=self._limits.used.landed,
            fruitless=lanes.fruitless,
            busy=frozenset(lanes.busy),
            through_span=frozenset(report.id for report in lanes.reports if report.left),
            milestone=self._milestone,
        )

    def _carry_out(self, decision: Decision) -> _Turn:
        match decision:
            case StartTask(name):
                stop_note.clear(self._project)
                self._lanes.start_task(name)
            case SolveFollowup(item):
                self._lanes.start_followup(item)
            case RepairTrunk(objections):
                self._lanes.start_repair(objections)
            case FinishMilestone(name, then):
                ending.finish_milestone(self._project, name, self._session.ledger)
                if then:
                    raise then
            case Wait():
                return _Turn.IDLE
            case Stop():
                raise decision
        return _Turn.ACTED

    def _note_due_followups(self, view: BacklogView) -> None:
        for item in selection.followups_left_to_a_person(view, self._options, self._progress()):
            due = f"{item.id} is due, since {item.resolves_when}: {item.title}"
            self._session.note(f"{due}. See: looptk followup list")

    def _require_tools(self, trunk: Trunk) -> None:
        """Check the programs that the configuration names, once for each version of it."""
        if trunk.config != self._config_with_tools:
            preflight.require_tools(self._project, trunk)
            self._config_with_tools = trunk.config
