"""Which paths are closed to a coder, and why. It is built from trunk alone."""

import enum
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from looptk import config as configuration
from looptk.config import Config
from looptk.referee import links, runners, scripts
from looptk.referee.patterns import Patterns
from looptk.referee.runners.protocol import Reader
from looptk.state import places
from looptk.state.backlog import Backlog
from looptk.state.places import Places


class Response(enum.Enum):
    REFUSE = enum.auto()
    SET_NEW_ASIDE = enum.auto()
    """A new file is left out of the landing; any other change is refused."""
    SET_ASIDE = enum.auto()
    ASK = enum.auto()
    """Only a person may decide."""


class Rule(NamedTuple):
    name: str
    what: str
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

_TESTS: tuple[str, ...] = (
    "tests/",
    "test/",
    "__tests__/",
    "/e2e/",
    "testdata/",
    "test_data/",
    "test-data/",
    "/fixtures/",
)
_TESTS += (
    "__fixtures__/",
    "__snapshots__/",
    "__mocks__/",
    "/snapshots/",
    "*.snap",
    "*.golden",
    "*.feature",
)
_SPECS: tuple[str, ...] = (
    "/spec/",
    "/specs/",
    "docs/spec/",
    "docs/specs/",
    "docs/requirements/",
    "docs/dev/milestones/",
)
_SPECS += ("*.spec.md", "SPEC.md")
_CONFIGURATION = (
    *(
        f"/{configuration.FILE}",
        "/.looptk/",
        "/.rtmx/",
        "/rtmx.yaml",
        "/rtmx.yml",
        ".gitattributes",
        "/.lfsconfig",
    ),
    *(
        ".pre-commit-config.y*ml",
        "/prek.toml",
        ".husky/",
        "/.githooks/",
        "/lefthook.y*ml",
        "/.github/workflows/",
    ),
    *(
        "/.github/actions/",
        "CODEOWNERS",
        "/.gitlab-ci.yml",
        "/.circleci/",
        "/.ci/",
        "/.buildkite/",
        "/.travis.yml",
    ),
    *(
        "Jenkinsfile",
        "/azure-pipelines.yml",
        "/bitbucket-pipelines.yml",
        "/.forgejo/",
        "/.woodpecker*",
    ),
    *(".claude/", ".codex/", ".gemini/", ".opencode/", "/opencode.json*", "/.mcp.json"),
)
_GATE_SETTINGS = (
    *(
        "ruff.toml",
        ".ruff.toml",
        "mypy.ini",
        ".mypy.ini",
        ".flake8",
        "pylintrc",
        ".pylintrc",
        "pyrightconfig.json",
    ),
    *(
        "ty.toml",
        ".isort.cfg",
        ".bandit",
        ".importlinter",
        ".eslintrc*",
        "eslint.config.*",
        ".eslintignore",
    ),
    *(
        ".prettierrc*",
        "prettier.config.*",
        ".prettierignore",
        "biome.json*",
        "tsconfig*.json",
        ".golangci.*",
    ),
    *(
        "staticcheck.conf",
        "clippy.toml",
        ".clippy.toml",
        "rustfmt.toml",
        ".rustfmt.toml",
        ".shellcheckrc",
    ),
    *(
        ".editorconfig",
        ".ignore",
        ".semgrepignore",
        ".yamllint*",
        ".markdownlint*",
        ".python-version",
    ),
)
_LOCKS: tuple[str, ...] = (
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "Pipfile.lock",
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
)
_LOCKS += ("Cargo.lock", "go.sum")
_SHADOWS: tuple[str, ...] = (
    "sitecustomize.py",
    "usercustomize.py",
    "sitecustomize/",
    "/*.pth",
    "/src/*.pth",
    "*.dist-info/",
    "pyvenv.cfg",
)
_SHADOWS += ("entry_points.txt", ".venv/", "node_modules/")
_RUNNER_MODULES = {
    "pytest",
    "_pytest",
    "py",
    "pluggy",
    "iniconfig",
    "packaging",
    "pygments",
    "exceptiongroup",
    "tomli",
}
_RUNNER_MODULES |= {
    "hypothesis",
    "mock",
    "xdist",
    "execnet",
    "coverage",
    "looptk_probe",
    "sitecustomize",
    "usercustomize",
}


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
        if path in self.state or path.startswith(
            f"{posixpath.dirname(self.state.requirements)}/claims/".lstrip("/")
        ):
            return STATE
        chosen = self._chosen.verdict(path)
        if chosen is False and path != configuration.FILE:
            return None
        default = next(self._rules(path), None)
        return (
            PROTECTED
            if chosen and (not default or default.response is Response.SET_ASIDE)
            else default
        )

    def _rules(self, path: str) -> Iterator[Rule]:
        for rule, folder, spec in self._patterns:
            if path.startswith(folder) and spec.match_file(path[len(folder) :]):
                yield rule
        if self._shadows(path):
            yield SHADOW
        if path in self.named.files:
            yield SCRIPTS
        yield from self._by_rows(path)

    def _shadows(self, path: str) -> bool:
        """A new top-level module that would be imported in place of the standard library's, pytest's or a gate's."""
        for suite in (suite for suite in self.config.tests if suite.runner == "pytest"):
            for root in (
                posixpath.normpath(f"{suite.cwd}/{inner}") + "/" for inner in (".", "src")
            ):
                found = re.fullmatch(
                    rf"({re.escape(root.removeprefix('./'))}(\w+))(?:/__init__|/__main__)?(?:\.[\w-]+)?\.(?:py|so)",
                    path,
                )
                if not found or any(
                    self.read(found[1] + ending) is not None for ending in (".py", "/__init__.py")
                ):
                    continue
                if self.read(f"{root}__init__.py".removeprefix("./")) is None or root == "./":
                    if found[2] in (
                        *sys.stdlib_module_names,
                        *_RUNNER_MODULES,
                        *self.named.modules,
                    ):
                        return True
        return False

    def embedded(self, path: str, source: str) -> list[str]:
        """The tests inside a source file."""
        names = {suite.runner for suite in self.config.tests}
        if "junit" in names:
            # Such as cargo-nextest, which runs the same test modules.
            names.add("cargo")
        if not (">>>" in source and self._runs_doctests):
            names.discard("pytest")
        return [
            piece for name in sorted(names) for piece in runners.named(name).embedded(path, source)
        ]

    @cached_property
    def _runs_doctests(self) -> bool:
        """Where nothing runs them, examples are documentation, and a coder may bring them up to date."""
        config, names = (
            self.config,
            ("pyproject.toml", "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "conftest.py"),
        )
        paths = [
            *self.named.files,
            *(
                posixpath.normpath(f"{suite.cwd}/{name}")
                for suite in config.tests
                for name in names
            ),
        ]
        lines = [*config.commands, *(suite.command or "" for suite in config.tests)]
        return any("doctest" in line for line in lines) or any(
            b"doctest" in (self.read(path) or b"") for path in paths
        )

    @cached_property
    def _chosen(self) -> Patterns:
        return Patterns(self.config.protect)

    @cached_property
    def _patterns(self) -> list[tuple[Rule, str, Patterns]]:
        """The first that matches decides."""
        own = [
            (suite, runners.named(suite.runner).protected(suite, self.read))
            for suite in self.config.tests
        ]
        briefs = places.rtmx_setting("requirements_dir", self.read)
        groups: list[tuple[Rule, str, Iterable[str]]] = [
            (HOLDOUT, ".", self.config.holdout),
            (COMPILED, ".", ("__pycache__/", "*.pyc", "*.pyo")),
            (CONTRACT, ".", self.config.contracts),
            (SUBMODULES, ".", ("/.gitmodules",)),
            (
                SPECS,
                ".",
                [
                    *_SPECS,
                    "/.rtmx/requirements/",
                    *([f"/{posixpath.normpath(briefs)}/"] if briefs else []),
                ],
            ),
            (CONFIGURATION, ".", _CONFIGURATION),
            (
                SETTINGS,
                ".",
                [*_GATE_SETTINGS, *(pattern for _, paths in own for pattern in paths.settings)],
            ),
            (TESTS, ".", _TESTS),
            *((TESTS, suite.cwd, (*_TESTS, *paths.tests)) for suite, paths in own),
            (SHADOW, ".", _SHADOWS),
            (DRIVER, ".", self.config.driver_only),
            (LOCKS, ".", _LOCKS),
        ]
        return [
            (rule, f"{posixpath.normpath(cwd)}/".removeprefix("./"), Patterns(lines))
            for rule, cwd, lines in groups
        ]

    @cached_property
    def named(self) -> scripts.Named:
        """What the configured commands run."""
        config = self.config
        commands = [
            (suite.command or runners.named(suite.runner).command, suite.cwd)
            for suite in config.tests
        ]
        return scripts.named_by(commands, [(line, ".") for line in config.commands], self.read)

    @cached_property
    def _named_by_rows(self) -> tuple[set[str], set[tuple[str, str]], str]:
        column = self._backlog.table.column if self._backlog else lambda name: []
        tests = set(zip(column("test_module"), column("test_function"), strict=True))
        return (
            {posixpath.normpath(cell.strip()) for cell in column("requirement_file")},
            tests,
            "\n".join(dict(tests)),
        )

    def _by_rows(self, path: str) -> Iterator[Rule]:
        """The documents and the test files that rows name are protected, whatever they are called."""
        (documents, tests, modules), name = self._named_by_rows, posixpath.basename(path)
        for link in (
            links.parse(*cells) for cells in (tests if name in modules else ()) if name in cells[0]
        ):
            for suite in self.config.tests:
                if path in link.places(suite) and runners.named(suite.runner).holds_only_tests(
                    path, link.names
                ):
                    yield TESTS
        if path in documents:
            yield SPECS
