"""The part of the bar that no pattern shows: what the runner collects, and what the tests use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from looptk.referee.edited import Edited, as_text
from looptk.referee.protection import collected, expectations, helpers
from looptk.referee.protection.policy import TESTS
from looptk.referee.protection.users import Users
from looptk.referee.reading import source
from looptk.referee.results import Objection

_WAY_OUT = f"Put that back as it was. {TESTS.way_out}"


@dataclass(frozen=True)
class ObservedBar:
    """For one task. It is asked only about paths that the policy leaves open."""

    users: Users

    def closes(self, path: str) -> str:
        """Return what a file is, as the end of "The file …"; nothing if it is not closed."""
        text = as_text(self.users.policy.read(path))
        if not text or self.users.policy.is_opened(path):
            return ""
        if path in self.users.collected and collected.holds_only_tests(source.read(path, text)):
            return "holds tests that the suite runs"
        reader = expectations.test_that_relies_on(path, self.users)
        return f"is read by {reader}, as test data" if reader else ""

    def objections(self, files: Sequence[Edited]) -> Iterator[Objection]:
        """Object to changes of the tests and their helpers in files that also hold other things."""
        for file in files:
            if not file.old or self.users.policy.is_opened(file.path):
                continue
            lost = list(helpers.changed_in(file, self.users))
            if file.path in self.users.collected:
                lost += collected.tests_changed_in(file)
            for what in lost[:1]:
                summary = f"{file.path} holds {what}, which was changed (rule: {TESTS.name})."
                yield Objection(TESTS.name, f"{summary} {_WAY_OUT}", path=file.path)
