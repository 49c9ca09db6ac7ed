"""Everything that the loop's next decision rests on, as it is at one moment."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from looptk.project import claims, followups, ready
from looptk.project.project import Project
from looptk.project.ready import Aim
from looptk.referee import linked_tests, links
from looptk.referee.links import Link
from looptk.referee.results import Objection, SuiteRun
from looptk.state.backlog import Backlog
from looptk.state.claims import Claim
from looptk.state.followups import Followup
from looptk.state.pointer import Note
from looptk.state.requirements import Milestone
from looptk.text import argument
from looptk.trunk import conditions
from looptk.trunk.view import Trunk


def look(project: Project, trunk: Trunk, baseline: SuiteRun | None) -> "BacklogView":
    """Read the state files and the claims. With no baseline, linked tests are taken to exist."""
    backlog = project.files.backlog()
    return BacklogView(
        trunk=trunk,
        trunk_rows=trunk.rows,
        backlog=backlog,
        aim=ready.aim(project.files, project.warn),
        note=project.files.pointer().note,
        claims=claims.held(project, backlog),
        followups=tuple(project.files.followups()),
        baseline=baseline,
    )


@dataclass(frozen=True)
class BacklogView:
    """The `after_` methods give the view that an event would lead to, for the dry run."""

    trunk: Trunk
    trunk_rows: Backlog
    backlog: Backlog
    """The rows in home's working copy."""
    aim: Aim
    """The row and the milestone that NEXT.md asks for."""
    note: Note | None
    """Why the loop last stopped, if NEXT.md still says so."""
    claims: Mapping[str, Claim]
    followups: tuple[Followup, ...]
    baseline: SuiteRun | None
    """The results of trunk's tests, if they are known."""

    @property
    def milestone(self) -> Milestone | None:
        return ready.open_milestone(self.aim, self.backlog)

    @property
    def is_at_a_boundary(self) -> bool:
        """Whether the milestone that NEXT.md names is finished, and another has open rows."""
        still_open = self.backlog.open_milestones
        return bool(still_open) and self.milestone not in still_open

    @property
    def open_followups(self) -> list[Followup]:
        return [item for item in self.followups if item.is_open]

    @cached_property
    def parked(self) -> dict[str, Followup]:
        return followups.parked(self.followups)

    @cached_property
    def due_followups(self) -> list[Followup]:
        """The open followups whose `Resolves when` has come true."""
        return conditions.met(self.followups, self.trunk_rows, self.trunk.has)

    @cached_property
    def _peoples_claims(self) -> dict[str, Claim]:
        return {name: claim for name, claim in self.claims.items() if not claim.is_loops}

    @cached_property
    def _aim_in_milestone(self) -> Aim:
        return self.aim._replace(milestone=self.milestone)

    def why_trunk_is_red(self) -> list[Objection]:
        """Return nothing if trunk is green, or is not known to be red."""
        if not self.baseline:
            return []
        return self.trunk.bar().why_red(self.baseline)

    def runnable(self) -> Iterator[str]:
        """Yield the rows that the loop can take, first those that it holds or is to revise."""
        for name, claim in self.claims.items():
            if claim.is_loops and self.can_take(name):
                yield name
        for name in self.backlog.in_pull_requests:
            if name not in self.claims and self.can_take(name):
                yield name
        for name in ready.in_order(self._aim_in_milestone, self.backlog, self.claims):
            if not self._why_not_provable(name):
                yield name

    def can_take(self, name: str) -> bool:
        return name in self.backlog.open and not self.obstacle(name)

    def obstacle(self, name: str) -> str | None:
        """Return why the loop cannot take an open row, as words to follow its id, or None."""
        why = ready.held_back(name, self._aim_in_milestone, self.backlog, self._peoples_claims)
        return why or self._why_not_provable(name)

    def _why_not_provable(self, name: str) -> str | None:
        """Return what stands in the way of a row that is ready by the working copy alone."""
        trunk = self.trunk.name
        if name in self.parked:
            return f"is parked behind {self.parked[name].id}; see: looptk show {argument(name)}"
        if name not in self.trunk_rows:
            return f"is not committed on {trunk} yet"
        if name not in self.trunk_rows.open:
            return f"is COMPLETE on {trunk}; commit the change that reopens it"
        if name in self.trunk_rows.set_aside:
            return f"is set aside on {trunk}; commit the change that takes it up"
        if name in self.trunk_rows.awaiting_merge:
            return ready.why_not_for_anyone(name, self.trunk_rows)
        blockers = self.trunk_rows.blockers(name)
        if blockers:
            return f"waits for {blockers[0]}, which is not COMPLETE on {trunk}"

        link = self.trunk.link(self.trunk_rows[name])
        if link:
            return self._why_test_is_missing(link)
        if self.trunk.link(self.backlog[name]):
            return f"has a link to its test that is not committed on {trunk} yet"
        if {"review", "tests"} & set(self.trunk.stages_for(self.trunk_rows[name])):
            return None
        return (
            "names no test that looptk can run, and review is off, as is the tests stage; "
            f"fill in test_module and test_function, or run: looptk retry --tester {argument(name)}"
        )

    def _why_test_is_missing(self, link: Link) -> str | None:
        trunk = self.trunk
        if not trunk.test_files(link):
            return f"waits for its test: {'|'.join(link.files)} is not committed on {trunk.name}"
        if not self.baseline or self.baseline.faults:
            return None
        missing = links.answer(link, self.baseline, trunk.config.tests).missing
        if missing:
            return f"waits for its test: the suite on {trunk.name} has no {missing[0]}"
        passes = linked_tests.compare(link, trunk.config, self.baseline, None).passed
        if passes and trunk.is_placeholder(link):
            return f"waits for its test: {link} is a placeholder, which no code can make fail"
        return None

    def after_closing(self, name: str) -> "BacklogView":
        aim = self._aim_in_milestone
        if aim.task == name:
            aim = aim._replace(task=None)
        return replace(
            self,
            trunk_rows=self.trunk_rows.closing(name),
            backlog=self.backlog.closing(name),
            aim=aim,
        )

    def after_proposing(self, name: str) -> "BacklogView":
        return replace(
            self, trunk_rows=self.trunk_rows.proposing(name), backlog=self.backlog.proposing(name)
        )

    def after_setting_aside(self, names: Collection[str], reason: str) -> "BacklogView":
        if not names:
            return self
        return replace(
            self,
            trunk_rows=self.trunk_rows.setting_aside(names, reason),
            backlog=self.backlog.setting_aside(names, reason),
        )

    def after_resolving(self, items: Collection[Followup]) -> "BacklogView":
        if not items:
            return self
        updated = [
            replace(each, is_open=False) if each in items else each for each in self.followups
        ]
        return replace(self, followups=tuple(updated))

    def after_waking(self) -> "BacklogView":
        """Unpark the tasks whose followup's condition has come true."""
        return self.after_resolving([item for item in self.due_followups if item.parks])

    def after_a_repair(self) -> "BacklogView":
        return replace(self, baseline=None)

    def after_the_boundary(self) -> "BacklogView":
        return replace(self, aim=self.aim._replace(milestone=None))
