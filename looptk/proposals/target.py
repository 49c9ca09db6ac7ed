"""The target, as the ground on which a pull request is proved."""

from functools import cached_property

from looptk.config import FILE
from looptk.project.project import Project
from looptk.proposals.remote import Fetched
from looptk.referee.verify import Bar
from looptk.trunk.view import Trunk


class Target(Trunk):
    """The target's files, under trunk's configuration, rows and policy."""

    def __init__(self, project: Project, trunk: Trunk, fetched: Fetched) -> None:
        super().__init__(project, fetched.commit)
        self.name = str(fetched)
        self.config = trunk.config
        self.rows = trunk.rows
        self.policy = trunk.policy
        self._trunk = trunk

    def bar(self, closing: tuple[str, ...] = ()) -> Bar:
        """No open row excuses a test that a pull request brings."""
        return Bar(self.config, ())

    @cached_property
    def code(self) -> str:
        settings = self.objects.entry(self._trunk.commit, FILE)
        return self.objects.edit(self.commit, {**dict.fromkeys(self.places), FILE: settings})

    def line_of(self, *setting: str | int) -> int | None:
        return self._trunk.line_of(*setting)
