"""What the referee asks of a test runner."""

import re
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
        """Run a command in the suite's folder, with `env` added. A timeout or a missing program raises past the runner."""


class Selection(NamedTuple):
    """Tests that must run. A runner may run more, and the referee sorts them out."""

    files: tuple[str, ...]
    names: tuple[str, ...]


class Trial(NamedTuple):
    suite: Suite
    command: str
    checkout: Path
    """A clean checkout of the commit. A runner may plant files in it."""
    scratch: Path
    """An empty folder outside the checkout, for the report."""
    home: Path
    only: Selection | None
    shell: Shell

    @property
    def cwd(self) -> Path:
        return (self.checkout / self.suite.cwd).resolve()


class Protected(NamedTuple):
    """A runner's default protected paths, in gitignore syntax, relative to the suite's folder."""

    tests: tuple[str, ...] = ()
    """Tests and their data. A new file here is set aside."""
    settings: tuple[str, ...] = ()
    """Files that configure the runner or plug into it. A new file here is refused."""


class Runner(Protocol):
    command: str
    """Runs the whole suite when the configuration names no command."""
    caches: tuple[str, ...]
    """Build products that are never work to land, and that may stay in the gate's checkout between runs."""

    def protected(self, suite: Suite, read: Reader) -> Protected: ...

    def reads(self, path: str) -> bool:
        """Whether a `test_module` of this spelling could hold this runner's tests."""

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        """Whether a linked file is a test file whatever it is called, and not source with tests inside."""

    def embedded(self, path: str, source: str) -> list[str]:
        """The tests inside a source file, such as doctests, one normalised piece each. A coder must keep them all."""

    def fit(self, name: str, result: CaseResult) -> int:
        """How well a `test_function` names a test: 0 not at all, and only the best fits count."""

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        """Variables with which any command in a checkout finds the project's tools and that checkout's code."""

    def run(self, trial: Trial) -> SuiteResult: ...


@lru_cache(maxsize=4096)
def name_pattern(name: str) -> str:
    """A regular expression for a test's name, in which only `*` and `?` are special."""
    return "".join({"*": ".*", "?": "."}.get(char, re.escape(char)) for char in name)
