"""Which ready rows the loop can take, and what holds back the others."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from looptk.project import claims as claiming
from looptk.project import followups as deferring
from looptk.project import ready as picking
from looptk.project.project import Project
from looptk.referee import links
from looptk.referee.results import SuiteRun
from looptk.state.claims import Claim
from looptk.trunk.view import Trunk, test_files


class BacklogView:
    """The backlog at one moment, as the loop sees it."""

    def __init__(self, project: Project, trunk: Trunk, baseline: SuiteRun | None = None) -> None:
        self.project, self.trunk, self.baseline = project, trunk, baseline
        self.backlog = project.backlog()
        self.aim = picking.aim(project, self.backlog)
        self.milestone = picking.open_milestone(self.aim, self.backlog)
        self.claims = claiming.held(project, self.backlog)
        self.parked = deferring.parked(project)

    @cached_property
    def _others(self) -> Mapping[str, Claim]:
        return {name: claim for name, claim in self.claims.items() if not claim.is_loops}

    @property
    def _aim(self) -> picking.Aim:
        return picking.Aim(self.aim.task, self.milestone, self.aim.problem)

    def suppose_landed(self, name: str) -> None:
        self.backlog, self.trunk.rows = self.backlog.closing(name), self.trunk.rows.closing(name)
        if self.aim.task == name:
            self.aim = picking.Aim(None, self.milestone)

    def runnable(self) -> Iterator[str]:
        """In order, starting with what the loop already holds."""
        ours = [
            name for name in self.claims if name not in self._others and name in self.backlog.open
        ]
        yield from (name for name in ours if not self.obstacle(name))
        ready = picking.ready(self._aim, self.backlog, self.claims)
        yield from (name for name in ready if not self._unrunnable(name))

    def obstacle(self, name: str) -> str | None:
        """Why the loop cannot take an open row; None if it can."""
        return picking.held_back(name, self._aim, self.backlog, self._others) or self._unrunnable(
            name
        )

    def _unrunnable(self, name: str) -> str | None:
        trunk, project = self.trunk, self.project
        if name in self.parked:
            return f"is parked behind {self.parked[name].id}; to try again, run: looptk resume"
        if name not in trunk.rows:
            return f"is not committed on {project.trunk} yet"
        row = trunk.rows[name]
        if not row.is_open:
            return f"is COMPLETE on {project.trunk}; commit the change that reopens it"
        if waiting := trunk.rows.blockers(name):
            return f"waits for {waiting[0]}, which is not COMPLETE on {project.trunk}"
        if not (link := trunk.link(row)):
            if trunk.link(self.backlog[name]):
                return f"has a link to its test that is not committed on {project.trunk} yet"
            if {"review", "tests"}.intersection(trunk.config.stages):
                return None
            return "names no test that looptk can run, and review is off, as is the tests stage; fill in test_module and test_function"
        if not test_files(trunk, link):
            return f"waits for its test: {'|'.join(link.files)} is not committed on {project.trunk}"
        seen = self.baseline
        if (
            seen
            and not seen.faults
            and (missing := links.answer(link, seen, trunk.config.tests).missing)
        ):
            return f"waits for its test: the suite on {project.trunk} has no {missing[0]}"
        return None
