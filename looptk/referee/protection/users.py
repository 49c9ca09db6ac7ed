"""Who uses a file or a name: the tests, or the product."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from looptk.referee.edited import as_text
from looptk.referee.protection import collected
from looptk.referee.protection.policy import SETTINGS, TESTS, Policy
from looptk.referee.reading import mentions, source, tests
from looptk.referee.reading.code import Code
from looptk.referee.reading.source import Source
from looptk.referee.results import SuiteRun


@dataclass(frozen=True)
class Users:
    policy: Policy
    files_with: Callable[[Iterable[str]], list[str]]
    """Searches the version that the policy reads."""
    collected: Collection[str]
    """The files in which the runner was seen to find tests, and those that are linked."""
    opened: Collection[tuple[str, str]]
    """Each file that was seen to be read, with the file whose code read it."""
    requirement: str
    linked: Sequence[tuple[str, tuple[str, ...]]]
    """Each file of the task's link, with the names that hold for it."""

    @classmethod
    def of(
        cls,
        policy: Policy,
        runs: Iterable[SuiteRun],
        files_with: Callable[[Iterable[str]], list[str]],
        requirement: str,
        linked: Sequence[tuple[str, tuple[str, ...]]],
    ) -> "Users":
        files = {path for path, _ in linked}
        opened: list[tuple[str, str]] = []
        for seen in runs:
            files.update(seen.by_file)
            opened += seen.observed.opened
        return cls(policy, files_with, files, opened, requirement, linked)

    def source(self, path: str) -> Source:
        return source.read(path, as_text(self.policy.read(path)))

    def is_test(self, path: str) -> bool:
        if self.policy.rule_for(path) in (TESTS, SETTINGS):
            return True
        return path in self.collected and collected.holds_only_tests(self.source(path))

    def sources_with(self, *texts: str) -> list[str]:
        return [path for path in self.files_with(texts) if source.is_source(path)]

    @cached_property
    def linked_tests(self) -> list[tuple[Source, list[Code]]]:
        """Each linked file, with the linked tests and what else of that file they use."""
        found = []
        for path, names in self.linked:
            file = self.source(path)
            chosen = tests.named(file, names)
            if chosen:
                found.append((file, tests.with_what_they_use(file, chosen)))
            elif self.is_test(path):  # such as tests that a macro or a loop makes
                found.append((file, [file.root]))
        return found

    @cached_property
    def names_under_test(self) -> set[str]:
        """The names of the project's that the linked tests use."""
        return {
            name
            for file, pieces in self.linked_tests
            for name in mentions.names_from_the_project(file, pieces)
        }

    def is_read_by_the_linked_tests(self, path: str) -> bool:
        return any(mentions.names_file(file, pieces, path) for file, pieces in self.linked_tests)
