"""The loop: triage, baseline, pick, claim, work, release, until a stop."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable, Iterator

from looptk.config import Config
from looptk.errors import Cancelled, HomeNotReady, InTheWay, LooptkError
from looptk.loop import (
    checkup,
    chores,
    claiming,
    deferring,
    iteration,
    journal,
    ledger,
    notes,
    preflight,
    pushing,
    recovery,
    running,
    tally,
    triage,
)
from looptk.loop.choosing import Options, choose
from looptk.loop.job import Job
from looptk.loop.report import Outcome, Report, TaskReport
from looptk.loop.runnable import Outlook
from looptk.loop.session import Session
from looptk.loop.stops import Reason, Stop, Stuck
from looptk.loop.tally import Tally
from looptk.state.followups import Followup
from looptk.text import counted

_OWNER = f"{claiming.LOOP}lane-1"


class Loop:
    def __init__(self, session: Session, options: Options) -> None:
        self.session, self.project, self.options = session, session.project, options
        self.tasks: list[TaskReport] = []
        self.milestone: str | None = None
        self._checked: Config | None = None
        self._halt: Stop | None = None
        self._fruitless = 0
        self._unpushed = False
        self._began = time.monotonic()
        self._before = tally.load(self.project) if options.unattended else Tally()
        self._stored = self._before
        session.spent_before = self._before.cost

    def run(self) -> Report:
        """The caller holds the run lock."""
        preflight.require(self.project, self.options.ids)
        self.options.span.require_in(self.project.config())
        try:
            with self.listening():
                self.recover()
                while True:
                    self.step()
        except Stop as stop:
            return self.conclude(stop)
        except Cancelled:
            return self.conclude(
                self._halt
                or Stop(Reason.CANCELLED, "the run was interrupted", "To go on, run: looptk run", noted=False)
            )
        except (InTheWay, HomeNotReady) as error:
            why, _, advice = str(error).partition(". ")
            return self.conclude(Stop(Reason.BLOCKER, why, f"{advice} Then run: looptk run", noted=False, retry=True))

    def step(self) -> None:
        due = self.triage()
        if not due and not self.pick():
            return
        self.require_tools()
        trunk = self.session.trunk()
        if faults := trunk.bar().faults(self.session.baseline(trunk)):
            self.account(lambda: chores.repair(self.session, faults))
        elif due:
            self.account(lambda: chores.solve(self.session, due))
        elif name := self.pick():  # again, now that the baseline says which tests exist
            job = Job(self.session, name)
            self.put_down_others(name)
            if iteration.claim(job, _OWNER):
                self.account(lambda: iteration.iterate(job, self.options.span), job)

    def triage(self) -> Followup | None:
        """Returns a followup that is the coder's to solve, if there is one."""
        session, limits = self.session, self.session.trunk().config.limits
        if session.cancel.is_set():
            raise Cancelled
        met = triage.take_answers(session)
        if self._unpushed:
            self._unpushed = False
            self._unpushed = not pushing.push_between_deployments(self.project)
        triage.require_attention_elsewhere(session)
        if self._fruitless >= limits.idle_iterations:
            why = f"{counted(self._fruitless, 'iteration')} in a row landed and resolved nothing"
            raise Stop(
                Reason.STALLED, why, "See what they have in common (looptk followup list), then run: looptk resume"
            )
        solving = (
            session.trunk().config.followups == "solve"
            and not self.options.ids
            and self.landed < self.options.most(limits)
        )
        due = next((item for item in met if solving and item.id not in deferring.parked(self.project)), None)
        for item in met if not solving else ():
            session.warn(f"{item.id} is due, since {item.resolves_when}: {item.title}. See: looptk followup list")
        return due

    @property
    def landed(self) -> int:
        return self._before.landed + sum(task.outcome is Outcome.LANDED or task.left for task in self.tasks)

    def pick(self) -> str | None:
        """None if a milestone's end was crossed instead."""
        trunk, baselines = self.session.trunk(), self.session.baselines
        outlook = Outlook(self.project, trunk, baselines.witnessed(trunk.code) or baselines.recalled(trunk.code))
        self.milestone = outlook.milestone.name or None if outlook.milestone else self.milestone
        try:
            return choose(outlook, self.options, self.landed, {task.id for task in self.tasks if task.left})
        except Stop as stop:
            ends = stop.reason is Reason.BOUNDARY or (
                stop.reason is Reason.DONE and self.tasks and not outlook.backlog.open
            )
            if ends and self.milestone:
                journal.append(
                    self.project,
                    "boundary",
                    task=None,
                    milestone=self.milestone,
                    outcome=trunk.config.milestones,
                    model=None,
                    duration=0,
                    usage=ledger.totalled(self.session.spends),
                )
            if not (ends and self.milestone and trunk.config.milestones == "continue"):
                raise
            notes.close_milestone(self.project, self.milestone)
            self._unpushed = trunk.config.push
            if stop.reason is Reason.DONE:
                raise
            return None

    def require_tools(self) -> None:
        trunk = self.session.trunk()
        if self._checked != trunk.config:
            checkup.require(trunk)
            self._checked = trunk.config

    def account(self, work: Callable[[], TaskReport], job: Job | None = None) -> None:
        notes.clear(self.project)
        try:
            self.tasks.append(work())
        except Exception as error:
            if job:
                kept = f"its work is on {job.place.branch}" if job.place.tip() else ""
                self.tasks.append(TaskReport(job.id, Outcome.STOPPED, job.assists, note=kept))
            if not (isinstance(error, Stuck) and self.options.keep_going):
                raise
            self._fruitless += 1
        else:
            self._fruitless = (
                self._fruitless + 1 if self.tasks[-1].outcome is Outcome.STOPPED and not self.tasks[-1].left else 0
            )
            self._unpushed = self.session.trunk().config.push

    def own_claims(self) -> list[str]:
        return [name for name, claim in claiming.held(self.project).items() if claim.owner.startswith(claiming.LOOP)]

    def recover(self) -> None:
        recovery.recover(self.session)

    def put_down_others(self, but: str | None = None) -> None:
        for name in self.own_claims():
            if name != but:
                iteration.put_down(Job(self.session, name))

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Cancel whatever is under way when a person runs `stop`, or the run's time is up."""
        over, limit, start = threading.Event(), self.project.config().limits.time, self._began - self._before.seconds

        def listen() -> None:
            while not self._halt and not over.wait(0.1):
                self.keep_tally()
                if running.take_stop_request(self.project):
                    self._halt = Stop(Reason.CANCELLED, "a person ran `looptk stop`", "To go on, run: looptk resume")
                elif limit is not None and time.monotonic() > start + limit:
                    self._halt = Stop(
                        Reason.BUDGET,
                        f"the run has used its {limit:g} s (limits.time)",
                        "For as long again, run: looptk run",
                    )
            if self._halt:
                self.session.cancel.set()

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield
        finally:
            over.set()
            listener.join()

    def keep_tally(self, final: bool = False) -> None:
        now = Tally(self.landed, self.session.spent, self._before.seconds + time.monotonic() - self._began)
        changed = (now.landed, now.cost) != (self._stored.landed, self._stored.cost)
        if self.options.unattended and (final or changed or now.seconds > self._stored.seconds + 60):
            with contextlib.suppress(LooptkError, OSError):
                tally.store(self.project, now)
            self._stored = now

    def conclude(self, stop: Stop) -> Report:
        with contextlib.suppress(HomeNotReady):
            self.put_down_others()
            if stop.noted:
                notes.write(self.project, stop)
            elif stop.reason is Reason.DONE:
                notes.clear(self.project)
        if stop.retry or (stop.reason is Reason.CANCELLED and not stop.noted):
            self.keep_tally(final=True)
        elif self.session.objects.ref(tally.REF):
            tally.store(self.project, None)
        if self.tasks and self.project.config().push and stop.reason is not Reason.CANCELLED:
            try:
                pushing.push_between_deployments(self.project)
            except Stop as failed:
                self.session.warn(failed.why)
        spends = self.session.spends
        tasks = [dataclasses.replace(t, usage=ledger.totalled(s for s in spends if s.task == t.id)) for t in self.tasks]
        usage = ledger.totalled(spends)
        report = Report(
            stop.reason,
            stop.why,
            stop.needs or None,
            self.milestone,
            tasks,
            usage,
            ledger.itemised(spends),
            self.session.warnings,
            stop.retry,
        )
        journal.append(
            self.project, "stop", milestone=self.milestone, outcome=stop.reason, usage=usage, report=report.as_json()
        )
        return report
