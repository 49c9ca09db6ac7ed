"""The loop: triage, baseline, pick, claim, work, release, until a stop."""

import contextlib

from looptk.config import Config
from looptk.errors import Cancelled, HomeNotReady, InTheWay
from looptk.loop import checkup, preflight, recovery, triage
from looptk.loop import repairs as chores
from looptk.loop import stop_note as notes
from looptk.loop.choosing import Options, choose
from looptk.loop.lanes import Lanes
from looptk.loop.limits import RunLimits
from looptk.loop.selection import BacklogView
from looptk.pipeline import iteration
from looptk.project import claims as claiming
from looptk.project import costs as ledger
from looptk.project import followups as deferring
from looptk.project import journal
from looptk.project.stops import Reason, Stop
from looptk.state.followups import Followup
from looptk.task import report
from looptk.task.report import Outcome, Report
from looptk.task.session import Session
from looptk.task.task import BASELINE, Task
from looptk.text import counted
from looptk.trunk import push as pushing


class Loop:
    def __init__(self, session: Session, options: Options) -> None:
        self.session, self.project, self.options = session, session.project, options
        self.lanes = lanes = Lanes(session, options)
        self.allowance = RunLimits(
            session,
            options.unattended,
            lambda: sum(t.outcome is Outcome.LANDED or t.left for t in lanes.tasks),
        )
        self.milestone: str | None = None
        self._checked: Config | None = None
        self._pushed = 0

    def run(self) -> Report:
        """The caller holds the run lock."""
        preflight.require(self.project, self.options.ids)
        self.options.span.require_in(self.project.config())
        try:
            with self.allowance.enforced(), self.lanes.open():
                recovery.recover(self.session)
                while True:
                    self.lanes.collect(wait=not self.fill_a_lane())
        except Stop as stop:
            return self.conclude(stop)
        except Cancelled:
            interrupted = Stop(
                Reason.CANCELLED,
                "the run was interrupted",
                "To go on, run: looptk run",
                noted=False,
            )
            return self.conclude(self.allowance.halt or interrupted)
        except (InTheWay, HomeNotReady) as error:
            why, _, advice = str(error).partition(". ")
            needs = f"{advice.rstrip('.')}. Then run: looptk run" if advice else "Run: looptk run"
            return self.conclude(Stop(Reason.BLOCKER, why, needs, noted=False, retry=True))

    def fill_a_lane(self) -> bool:
        """False if there is nothing to do until a lane finishes."""
        try:
            return not self.lanes.are_full and self.start_something()
        except HomeNotReady:
            if self.lanes.busy:  # a person may well be back on trunk before any lane needs it
                return False
            raise

    def start_something(self) -> bool:
        session, lanes = self.session, self.lanes
        due = self.triage()
        if self.options.once and lanes.tasks:
            self.pick()
            raise Stop(
                Reason.DONE, "one iteration is through, and there is more to do", noted=False
            )
        if BASELINE in lanes.busy or not (due or self.pick()):
            return not lanes.busy
        self.require_tools()
        trunk = session.trunk()
        faults = trunk.bar().why_red(session.baseline(trunk))
        if lanes.collect():  # while the baseline ran, which may have been long
            return True
        if faults:
            if lanes.busy:
                return False
            lanes.start(BASELINE, lambda: chores.repair(session, lanes.queue.land, faults))
        elif due:
            lanes.start(due.id, lambda: chores.solve(session, lanes.queue.land, due))
        elif name := self.pick():  # again, now that the baseline says which tests exist
            notes.clear(self.project)
            lanes.take(name)
        return True

    def triage(self) -> Followup | None:
        """Returns a followup that is the coder's to solve, if there is one."""
        session, config = self.session, self.session.trunk().config
        if session.cancel.is_set():
            raise Cancelled
        met = triage.take_answers(session)
        if (
            config.push
            and self._pushed < len(self.lanes.tasks)
            and pushing.push_between_deployments(self.project)
        ):
            self._pushed = len(self.lanes.tasks)
        triage.require_attention_elsewhere(session)
        if self.lanes.fruitless >= config.limits.idle_iterations:
            why = (
                f"{counted(self.lanes.fruitless, 'iteration')} in a row landed and resolved nothing"
            )
            raise Stop(
                Reason.STALLED,
                why,
                "See what they have in common (looptk followup list), then run: looptk resume",
            )
        if (
            config.followups == "solve"
            and not self.options.ids
            and self.begun < self.options.most(config.limits)
        ):
            taken = {*deferring.parked(self.project), *self.lanes.busy}
            return next((item for item in met if item.id not in taken), None)
        for item in met:
            session.warn(
                f"{item.id} is due, since {item.resolves_when}: {item.title}. See: looptk followup list"
            )
        return None

    @property
    def begun(self) -> int:
        """What counts against `limits.tasks`: it holds across lanes, so a task under way is taken to land."""
        return self.allowance.used.landed + len(self.lanes.busy)

    def pick(self) -> str | None:
        """None while a lane may yet change the answer, or when a milestone's end has just been crossed."""
        baselines, lanes = self.session.baselines, self.lanes
        with self.project.locked():
            trunk = self.session.trunk()
            outlook = BacklogView(
                self.project,
                trunk,
                baselines.witnessed(trunk.code) or baselines.recalled(trunk.code),
            )
        self.milestone = outlook.milestone.name or None if outlook.milestone else self.milestone
        try:
            return choose(
                outlook,
                self.options,
                self.begun,
                {*lanes.busy, *(task.id for task in lanes.tasks if task.left)},
            )
        except Stop as stop:
            if lanes.busy:
                return None
            if not self.milestone or not (
                stop.reason is Reason.BOUNDARY or (lanes.tasks and not outlook.backlog.open)
            ):
                raise
            facts = {
                "task": None,
                "model": None,
                "duration": 0,
                "usage": ledger.totalled(self.session.spends),
            }
            journal.append(
                self.project,
                "boundary",
                milestone=self.milestone,
                outcome=trunk.config.milestones,
                **facts,
            )
            if trunk.config.milestones == "continue":
                notes.close_milestone(self.project, self.milestone)
                if stop.reason is Reason.BOUNDARY:
                    return None
            raise

    def require_tools(self) -> None:
        trunk = self.session.trunk()
        if self._checked != trunk.config:
            checkup.require(trunk)
            self._checked = trunk.config

    def conclude(self, stop: Stop) -> Report:
        project = self.project
        with contextlib.suppress(HomeNotReady):
            for name, claim in claiming.held(project).items():
                if claim.is_loops:  # left by a run that died, and not taken up
                    iteration.put_down(Task(self.session, name))
            if stop.noted:
                notes.write(project, stop)
            elif stop.reason is Reason.DONE:
                notes.clear(project)
        if stop.retry or (stop.reason is Reason.CANCELLED and not stop.noted):
            self.allowance.keep()
        else:
            self.allowance.forget()
        if self.lanes.tasks and project.config().push and stop.reason is not Reason.CANCELLED:
            try:
                pushing.push_between_deployments(project)
            except Stop as failed:
                self.session.warn(failed.why)
        made = report.of(
            stop, self.milestone, self.lanes.tasks, self.session.spends, self.session.warnings
        )
        journal.append(
            project,
            "stop",
            milestone=self.milestone,
            outcome=stop.reason,
            usage=made.usage,
            report=made.as_json(),
        )
        return made
