"""Which paths are closed to a coder, and why. It is built from trunk alone."""

import enum
import posixpath
import re
import sys
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from looptk import config as configuration
from looptk.config import Config
from looptk.referee import links
from looptk.referee.patterns import Patterns
from looptk.referee.protection import default_paths, scripts
from looptk.referee.runners import pytest, rust_tests
from looptk.referee.runners.protocol import Reader
from looptk.referee.runners.registry import RUNNERS, command_of
from looptk.state import places
from looptk.state.backlog import Backlog
from looptk.state.places import Places


class Response(enum.Enum):
    """What happens to a change of a closed path."""

    REFUSE = enum.auto()
    SET_NEW_ASIDE = enum.auto()
    """A new file is left out of the landing; any other change is refused."""
    SET_ASIDE = enum.auto()
    ASK = enum.auto()
    """Only a person may decide."""


class Rule(NamedTuple):
    name: str
    what: str
    """Ends the sentence "The file …"."""
    way_out: str
    response: Response = Response.REFUSE


_SAY_SO = "If it is wrong, reply `blocked` and say why."
TESTS = Rule(
    "tests",
    "is a test or test data",
    f"Change the code, not the test. {_SAY_SO}",
    Response.SET_NEW_ASIDE,
)
SPECS = Rule("specs", "is a specification", f"Build what it says. {_SAY_SO}")
SETTINGS = Rule(
    "settings", "configures the tests or a gate", f"Pass with the settings as they are. {_SAY_SO}"
)
SCRIPTS = Rule(
    "scripts", "is run by the test command, a gate or looptk", f"Pass it as it is. {_SAY_SO}"
)
STATE = Rule(
    "state", "is looptk's state", "looptk records the result itself. Put discoveries in your reply."
)
CONFIGURATION = Rule(
    "configuration", "configures looptk, git, CI or an agent", f"Leave it as it is. {_SAY_SO}"
)
PROTECTED = Rule(
    "protect",
    f"is listed under `protect:` in {configuration.FILE}",
    f"Leave it as it is. {_SAY_SO}",
)
SHADOW = Rule(
    "shadow",
    "would shadow or plug into Python or the test runner",
    "Give it another name or place.",
)
CONTRACT = Rule(
    "contract",
    "is a contract that only a person may change",
    "Leave it, or reply `blocked`.",
    Response.ASK,
)
SUBMODULES = Rule(
    "dependency", "brings in another repository", "Do without, or reply `blocked`.", Response.ASK
)
HOLDOUT = Rule("holdout", "is a held-out test", "", Response.SET_ASIDE)
COMPILED = Rule("compiled", "is a build product", "", Response.SET_ASIDE)
DRIVER = Rule(
    "driver-only",
    "is shared by every task",
    "Put your code in files of its own; it is wired in for you.",
)
LOCKS = Rule("lock-file", "is a lock file", "A person updates those.", Response.SET_ASIDE)

_FOR_PYTHON = ("pytest", "unittest")
_RUNNER_MODULES = (
    "_pytest",
    "coverage",
    "exceptiongroup",
    "execnet",
    "hypothesis",
    "iniconfig",
    "looptk_probe",
    "looptk_probe_base",
    "mock",
    "packaging",
    "pluggy",
    "py",
    "pygments",
    "pytest",
    "sitecustomize",
    "tomli",
    "usercustomize",
    "xdist",
)
_ASKS_FOR_DOCTESTS = r"--x?doctest|-m doctest"
_TOP_LEVEL_MODULE = r"(\w+)(?:/__init__|/__main__)?(?:\.[\w-]+)?\.(?:py|so)"


class _Group(NamedTuple):
    """Paths that one rule closes."""

    rule: Rule
    folder: str
    """Where the patterns start from: empty for the root, else with a slash at its end."""
    patterns: Patterns

    def holds(self, path: str) -> bool:
        if not path.startswith(self.folder):
            return False
        return self.patterns.match_file(path.removeprefix(self.folder))


class Policy:
    def __init__(
        self, config: Config, state: Places, backlog: Backlog | None, read: Reader
    ) -> None:
        self.config = config
        self.state = state
        self.read = read
        self._backlog = backlog
        self.checkouts: tuple[str, ...] = ()
        """Folders of this machine that hold other versions of the project."""

    def rule_for(self, path: str) -> Rule | None:
        """Return the rule that closes a path to a coder, or None if the path is open."""
        claims = posixpath.join(posixpath.dirname(self.state.requirements), "claims/")
        if path in self.state or path.startswith(claims):
            return STATE
        if self.is_opened(path):
            return None
        is_listed = self._protect_list.match_file(path)
        default = self._default_rule(path)
        if is_listed and (not default or default.response is Response.SET_ASIDE):
            return PROTECTED
        return default

    def is_opened(self, path: str) -> bool:
        """Return whether `protect:` opens a path, with `!path`."""
        return self._protect_list.verdict(path) is False and path != configuration.FILE

    def embedded(self, path: str, source: str) -> list[str]:
        """Return the tests inside a source file."""
        names = {suite.runner for suite in self.config.tests}
        if self._runs_cargo:
            names.add("cargo")
            if rust_tests.is_included_as_documentation(path, self._text):
                return rust_tests.doctests(source)
        # Examples that nothing runs are documentation, which a coder may bring up to date.
        if ">>>" not in source or not self._runs_doctests:
            names.difference_update(_FOR_PYTHON)
        pieces = []
        for name in sorted(names):
            pieces += RUNNERS.load(name).embedded(path, source)
        return pieces

    @cached_property
    def named(self) -> scripts.Named:
        """What the configured commands run."""
        tests = [(command_of(suite), suite.cwd) for suite in self.config.tests]
        others = [(line, ".") for line in self.config.commands]
        return scripts.named_by(tests, others, self.read)

    def _default_rule(self, path: str) -> Rule | None:
        for group in self._groups:
            if group.holds(path):
                return group.rule
        if self._shadows(path):
            return SHADOW
        if path in self.named.files:
            return SCRIPTS
        # What the rows name is protected, whatever it is called.
        if self._is_linked_test_file(path):
            return TESTS
        if self._runs_cargo and rust_tests.is_a_test_module(path, self._text):
            return TESTS
        if path in self._documents:
            return SPECS
        return None

    @cached_property
    def _protect_list(self) -> Patterns:
        return Patterns(self.config.protect)

    @cached_property
    def _groups(self) -> list[_Group]:
        """The first that holds a path decides."""
        config = self.config
        specs = list(default_paths.SPECS)
        briefs = places.rtmx_setting("requirements_dir", self.read)
        if briefs:
            specs.append(f"/{posixpath.normpath(briefs)}/")
        settings = list(default_paths.GATE_SETTINGS)
        tests_of_suites = []
        for suite in config.tests:
            protected = RUNNERS.load(suite.runner).protected(suite, self.read)
            settings += protected.settings
            tests = [*default_paths.TESTS, *protected.tests]
            tests_of_suites.append(_group(TESTS, tests, suite.cwd))
        return [
            _group(HOLDOUT, config.holdout),
            _group(COMPILED, default_paths.COMPILED),
            _group(CONTRACT, config.contracts),
            _group(SUBMODULES, default_paths.SUBMODULES),
            _group(SPECS, specs),
            _group(CONFIGURATION, default_paths.CONFIGURATION),
            _group(SETTINGS, settings),
            _group(TESTS, default_paths.TESTS),
            *tests_of_suites,
            _group(SHADOW, default_paths.SHADOWS),
            _group(DRIVER, config.driver_only),
            _group(LOCKS, default_paths.LOCKS),
        ]

    def _shadows(self, path: str) -> bool:
        """Return whether a new module would replace one of Python's, pytest's or a gate's."""
        for suite in self.config.tests:
            if suite.runner not in _FOR_PYTHON:
                continue
            for root in (_as_prefix(suite.cwd), _as_prefix(f"{suite.cwd}/src")):
                module = self._new_top_level_module(path, root)
                if module and self._is_taken(module):
                    return True
        return False

    def _new_top_level_module(self, path: str, root: str) -> str | None:
        """Return the name that a path is imported by from `root`, unless trunk has that module."""
        found = re.fullmatch(re.escape(root) + _TOP_LEVEL_MODULE, path)
        if not found:
            return None
        name = found[1]
        if self._exists(f"{root}{name}.py") or self._exists(f"{root}{name}/__init__.py"):
            return None
        if root and self._exists(f"{root}__init__.py"):
            return None  # `root` is a package, so its modules are not top-level
        return name

    def _is_taken(self, module: str) -> bool:
        return module in (*sys.stdlib_module_names, *_RUNNER_MODULES, *self.named.modules)

    def _exists(self, path: str) -> bool:
        return self.read(path) is not None

    @cached_property
    def _runs_doctests(self) -> bool:
        """Whether a test command or a gate runs them. A build of the docs is neither."""
        commands = [*self.config.shell_gates.values(), *map(command_of, self.config.tests)]
        if any("doctest" in line for line in commands):
            return True
        if any(re.search(_ASKS_FOR_DOCTESTS, self._text(path)) for path in self.named.files):
            return True
        return any(pytest.turns_on_doctests(suite, self.read) for suite in self.config.tests)

    @cached_property
    def is_a_pytest_plugin(self) -> bool:
        folders = [_as_prefix(suite.cwd) for suite in self.config.tests]
        manifests = ("pyproject.toml", "setup.cfg", "setup.py")
        return any("pytest11" in self._text(each + name) for each in folders for name in manifests)

    @cached_property
    def _runs_cargo(self) -> bool:
        """With `junit` it may be cargo-nextest, which runs the same test modules."""
        return any(suite.runner in ("cargo", "junit") for suite in self.config.tests)

    def _text(self, path: str) -> str:
        return (self.read(path) or b"").decode(errors="replace")

    def _is_linked_test_file(self, path: str) -> bool:
        name = posixpath.basename(path)
        for module, function in self._link_cells:
            if name not in module:
                continue
            link = links.parse(module, function)
            for suite in self.config.tests:
                runner = RUNNERS.load(suite.runner)
                if path in link.places(suite) and runner.holds_only_tests(path, link.names):
                    return True
        return False

    @cached_property
    def _link_cells(self) -> set[tuple[str, str]]:
        return set(zip(self._column("test_module"), self._column("test_function"), strict=True))

    @cached_property
    def _documents(self) -> set[str]:
        return {posixpath.normpath(cell.strip()) for cell in self._column("requirement_file")}

    def _column(self, name: str) -> Iterable[str]:
        if not self._backlog:
            return ()
        return self._backlog.table.column(name)


def _group(rule: Rule, patterns: Iterable[str], folder: str = ".") -> _Group:
    return _Group(rule, _as_prefix(folder), Patterns(patterns))


def _as_prefix(folder: str) -> str:
    """Return what the paths in a folder start with."""
    return f"{posixpath.normpath(folder)}/".removeprefix("./")
