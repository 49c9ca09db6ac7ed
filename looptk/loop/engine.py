"""The loop: pick, claim, work, land, release, until a stop."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Iterator

from looptk.config import Config
from looptk.errors import Cancelled, HomeNotReady, InTheWay, Refusal
from looptk.loop import (
    calling,
    checkup,
    claiming,
    journal,
    ledger,
    notes,
    parking,
    picking,
    pipeline,
    preflight,
    running,
    verifying,
)
from looptk.loop.choosing import Options, choose
from looptk.loop.job import Job, Withdrawn
from looptk.loop.report import Outcome, Report, TaskReport
from looptk.loop.runnable import Outlook
from looptk.loop.session import Session
from looptk.loop.stops import Reason, Stop, Stuck
from looptk.referee import links
from looptk.text import listed

_OWNER = f"{claiming.LOOP}lane-1"


class Loop:
    def __init__(self, session: Session, options: Options) -> None:
        self.session, self.project, self.options = session, session.project, options
        self.tasks: list[TaskReport] = []
        self.milestone: str | None = None
        self._checked: Config | None = None
        self._halt: Stop | None = None

    def run(self) -> Report:
        """The caller holds the run lock."""
        preflight.require(self.project, self.options.ids)
        try:
            for name in self.own_claims():
                calling.end_watch(Job(self.session, name))
            with self.listening():
                while True:
                    self.triage()
                    self.pick()
                    self.require_green()
                    self.iterate(self.pick())
        except Stop as stop:
            return self.conclude(stop)
        except Cancelled:
            return self.conclude(
                self._halt
                or Stop(Reason.CANCELLED, "the run was interrupted", "To go on, run: looptk run", noted=False)
            )
        except (InTheWay, HomeNotReady) as error:
            why, _, advice = str(error).partition(". ")
            return self.conclude(Stop(Reason.BLOCKER, why, f"{advice} Then run: looptk run", noted=False))

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Cancel whatever is under way when a person runs `stop`, or the run's time is up."""
        over, limit, start = threading.Event(), self.project.config().limits.time, time.monotonic()

        def listen() -> None:
            while not self._halt and not over.wait(0.1):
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

        threading.Thread(target=listen, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def triage(self) -> None:
        project = self.project
        if self.session.cancel.is_set():
            raise Cancelled
        with project.writing():
            if project.pointer().answered:
                notes.resume(project, f"{project.places.next} was edited")
            parking.review_parked(project, self.session.trunk(), picking.aim(project, project.backlog()).task)

    def outlook(self) -> Outlook:
        trunk, baselines = self.session.trunk(), self.session.baselines
        return Outlook(self.project, trunk, baselines.witnessed(trunk.code) or baselines.recalled(trunk.code))

    def pick(self) -> str:
        outlook = self.outlook()
        self.milestone = outlook.milestone.name or None if outlook.milestone else self.milestone
        name = choose(outlook, self.options, sum(task.outcome is Outcome.LANDED for task in self.tasks))
        if self._checked != outlook.trunk.config:
            checkup.require(outlook.trunk)
            self._checked = outlook.trunk.config
        return name

    def require_green(self) -> None:
        trunk = self.session.trunk()
        if faults := trunk.bar().faults(self.session.baseline(trunk)):
            why = f"{self.project.trunk} is red: {listed((fault.summary.rstrip('.') for fault in faults), 3)}"
            raise Stop(
                Reason.BASELINE, why, "Mend that, or list the tests as `tests.known_failing`. Then run: looptk run"
            )

    def iterate(self, name: str) -> None:
        job = Job(self.session, name)
        notes.clear(self.project)
        try:
            with self.claimed(job):
                self.tasks.append(self.close_if_stale(job) or self.work(job))
        except _Taken:
            job.say("someone else claimed it first", "")

    @contextlib.contextmanager
    def claimed(self, job: Job) -> Iterator[None]:
        project = self.project
        self.release_all(but=job.id)
        try:
            reattached = claiming.claim(project, job.id, _OWNER).reattached
        except Refusal:
            raise _Taken from None
        job.say("taken up again" if reattached else f"claimed: {job.row(self.session.trunk()).text}", "claim")
        try:
            parking.restart(job)
            yield
        finally:
            with contextlib.suppress(HomeNotReady):
                self.put_down(job)
            job.say("", "")

    def put_down(self, job: Job) -> None:
        if checkout := job.place.checkout():
            job.place.save(checkout)
            job.place.close()
        with self.project.writing():
            holder = claiming.held(self.project).get(job.id)
            if holder and holder.owner.startswith(claiming.LOOP):
                claiming.release(self.project, job.id, None)

    def release_all(self, but: str | None = None) -> None:
        """We hold the run lock, so any other claim of the loop's was left by a run that died."""
        for name in self.own_claims():
            if name != but:
                self.put_down(Job(self.session, name))

    def own_claims(self) -> list[str]:
        return [name for name, claim in claiming.held(self.project).items() if claim.owner.startswith(claiming.LOOP)]

    def close_if_stale(self, job: Job) -> TaskReport | None:
        trunk = self.session.trunk()
        link = trunk.link(job.row(trunk))
        if not link or not links.answer(link, self.session.baseline(trunk), trunk.config.tests).passed:
            return None
        (verified,) = verifying.on_trunk(self.session, job.id, Outcome.STALE)
        if verified.objections:
            return None
        job.say("closed as stale: its test already passes")
        return TaskReport(job.id, Outcome.STALE, commit=verified.commit)

    def work(self, job: Job) -> TaskReport:
        try:
            commit = pipeline.work(job)
        except Withdrawn as reason:
            job.say(str(reason))
            return TaskReport(job.id, Outcome.STOPPED, job.assists, note=str(reason))
        except BaseException as error:
            self.tasks.append(
                TaskReport(job.id, Outcome.STOPPED, job.assists, note=f"its work is on {job.place.branch}")
            )
            if isinstance(error, Stuck):
                item = parking.park(job, error)
                error.needs = (
                    f"Read {item.id} in {self.project.places.followups}. {error.needs}, then run: looptk resume"
                )
            raise
        job.say(f"landed as {commit[:8]}")
        return TaskReport(job.id, Outcome.LANDED, job.assists, commit)

    def conclude(self, stop: Stop) -> Report:
        with contextlib.suppress(HomeNotReady):
            self.release_all()
            if stop.noted:
                notes.write(self.project, stop)
            elif stop.reason is Reason.DONE:
                notes.clear(self.project)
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
        )
        journal.append(
            self.project, "stop", milestone=self.milestone, outcome=stop.reason, usage=usage, report=report.as_json()
        )
        return report


class _Taken(Exception):
    pass
