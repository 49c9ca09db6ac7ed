"""What the referee asks of a test runner. This is public: see docs/plugins.md."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from looptk.config import Suite
from looptk.referee.results import CaseResult, SuiteResult

if TYPE_CHECKING:
    from looptk.process.supervisor import Finished

Reader = Callable[[str], bytes | None]
"""Reads a file of trunk by its path from the repository's root."""


class Shell(Protocol):
    def __call__(
        self,
        line: str,
        env: Mapping[str, str] | None = None,
        on_line: Callable[[str], None] | None = None,
    ) -> "Finished":
        """Run a command in the suite's folder, with `env` added.

        A timeout or a missing program raises an exception, which the runner lets pass.
        """


class Selection(NamedTuple):
    """Tests that must run. A runner may run more, and the referee sorts them out."""

    files: tuple[str, ...]
    names: tuple[str, ...]


class Trial(NamedTuple):
    """One run that a runner is asked to make."""

    suite: Suite
    command: str
    checkout: Path
    """A clean checkout of the commit. A runner may plant files in it."""
    scratch: Path
    """An empty folder outside the checkout, for the report."""
    home: Path
    only: Selection | None
    """None for the whole suite."""
    shell: Shell
    stop_at: tuple[tuple[str, str], ...] = ()
    """Files and names. If one of these tests fails, the runner may stop, and return a fault."""

    @property
    def cwd(self) -> Path:
        return (self.checkout / self.suite.cwd).resolve()


class Protected(NamedTuple):
    """A runner's default protected paths, in gitignore syntax, from the suite's folder."""

    tests: tuple[str, ...] = ()
    """Tests and their data. A new file here is set aside."""
    settings: tuple[str, ...] = ()
    """Files that configure the runner or plug into it. A new file here is refused."""


class Runner(Protocol):
    """Runs one kind of suite, and reads its results test by test.

    A subclass inherits the defaults, and must write the abstract methods.
    """

    command: str
    """Runs the whole suite when the configuration names no command."""
    caches: tuple[str, ...] = ()
    """Build products. They never land, and may stay in the gate's checkout between runs."""

    @abstractmethod
    def protected(self, suite: Suite, read: Reader) -> Protected:
        """Return the paths that decide this suite's results, which a coder may not change."""

    @abstractmethod
    def reads(self, path: str) -> bool:
        """Return whether a `test_module` of this spelling could hold this runner's tests."""

    @abstractmethod
    def run(self, trial: Trial) -> SuiteResult:
        """Run the tests. A run that may not have reported every test must return a fault."""

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        """Return whether a linked file is a test file, and not source with tests inside."""
        return True

    def embedded(self, path: str, source: str) -> list[str]:
        """Return the tests inside a source file, such as doctests. A coder must keep them all."""
        return []

    def fit(self, name: str, result: CaseResult) -> int:
        """Score how well a `test_function` names a test. 0 is not at all; only the best count."""
        if re.fullmatch(name_pattern(name), result.name):
            return 1
        return 0

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        """Return the variables with which a command finds the tools and this checkout's code."""
        return {}


@lru_cache(maxsize=4096)
def name_pattern(name: str) -> str:
    """Return a regular expression for a test's name, in which only `*` and `?` are special."""
    wildcards = {"*": ".*", "?": "."}
    return "".join(wildcards.get(char, re.escape(char)) for char in name)
