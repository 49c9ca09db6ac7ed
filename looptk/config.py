"""`.looptk.yaml`: every setting, documented at its field."""

import posixpath
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args

from looptk import schema
from looptk.schema import Invalid

FILE = ".looptk.yaml"

RunnerName = Literal["pytest", "go", "cargo", "node", "junit"]
AdapterName = Literal["claude", "codex", "gemini", "opencode"]
ADAPTERS: tuple[str, ...] = get_args(AdapterName)
StageName = Literal["discover", "plan", "spec", "tests", "code", "review", "deploy"]
STAGES: tuple[str, ...] = get_args(StageName)


def is_inside(path: str) -> bool:
    return not posixpath.isabs(path) and posixpath.normpath(path).split("/")[0] not in (
        "..",
        ".git",
    )


def _inside(key: str, *paths: str | None) -> None:
    for path in filter(None, paths):
        if not is_inside(path):
            raise Invalid(
                key, f"must be inside the repository and relative to its root, not `{path}`"
            )


def _positive(settings: object, *keys: str) -> None:
    for key in keys:
        if getattr(settings, key) == 0:
            raise Invalid(key, "must be more than 0")


@dataclass(frozen=True)
class Files:
    """Where the three state files are. The usual places are searched for any that is left out."""

    requirements: str | None = None
    next: str | None = None
    followups: str | None = None

    def __post_init__(self) -> None:
        for key, path in vars(self).items():
            _inside(key, path)


@dataclass(frozen=True)
class Suite:
    runner: RunnerName = "pytest"
    command: str | None = None
    """Runs the whole suite, through the shell. Each runner has a default."""
    cwd: str = "."
    timeout: float = 3600
    """Seconds for one run."""
    known_failing: tuple[str, ...] = ()
    """Tests that may fail without making trunk red, as `file`, `file::name` or a glob."""
    report: str | None = None
    """For `junit`: a glob, from `cwd`, of the XML files that the command writes. Else it writes $LOOPTK_JUNIT."""

    def __post_init__(self) -> None:
        _inside("cwd", self.cwd)
        _inside("report", self.report)
        _positive(self, "timeout")


@dataclass(frozen=True)
class Agent:
    use: AdapterName | None = None
    """A program that looptk knows how to drive."""
    command: str | None = None
    """Or any program, run through the shell in the task's worktree with the prompt on stdin."""
    model: str | None = None
    """Unset, the program chooses."""
    endpoint: str | None = None
    """The base URL of a model server to use in place of the vendor's."""
    key_env: str | None = None
    """The environment variable that holds the endpoint's key, if it wants one."""
    program: str | None = None
    """The path of the `use:` program, if it is not on PATH."""
    args: tuple[str, ...] = ()
    """More arguments for the `use:` program."""
    env: dict[str, str] = field(default_factory=dict)
    skip_permissions: bool = False
    """Switch the program's own permission checks off."""
    timeout: float = 1800
    """Seconds for one attempt."""
    idle_timeout: float = 600
    """Seconds without output, a changed file or a busy process."""
    writable: tuple[str, ...] = ()
    """More paths that it may write in the sandbox."""

    def __post_init__(self) -> None:
        _positive(self, "timeout", "idle_timeout")
        if bool(self.use) == bool(self.command):
            raise Invalid("use", "or `command` must name the program, and not both")
        if self.endpoint and not self.endpoint.startswith(("http://", "https://")):
            raise Invalid("endpoint", "must be a URL, such as http://localhost:11434/v1")

    def __str__(self) -> str:
        return f"{self.use or self.command}" + (f" ({self.model})" if self.model else "")


@dataclass(frozen=True)
class Agents:
    default: Agent | None = None
    coder: Agent | None = None
    reviewer: Agent | None = None
    architect: Agent | None = None
    tester: Agent | None = None

    def playing(self, role: str) -> Agent | None:
        named: Agent | None = getattr(self, role)
        return named or self.default


@dataclass(frozen=True)
class Deploy:
    command: str | None = None
    verify: str | None = None
    """Succeeds once the change is live. It is tried until `timeout`."""
    timeout: float = 300

    def __post_init__(self) -> None:
        _positive(self, "timeout")


@dataclass(frozen=True)
class Limits:
    assists: int = 3
    """Further attempts that a task gets after its first."""
    tasks: int = 8
    """Landings in one run."""
    review_rounds: int = 4
    """Reviews of one artefact."""
    open_followups: int = 10
    idle_iterations: int = 3
    """Iterations in a row that may land and resolve nothing."""
    test_runs: int | None = None
    """Test runs at once. Else the number of cores."""
    cost: float | None = None
    """US dollars in one run, as the agents report them."""
    time: float | None = None
    """Seconds for one run."""
    diff_lines: int | None = None
    """Lines added and removed by one task."""

    def __post_init__(self) -> None:
        _positive(self, "tasks", "review_rounds", "idle_iterations", "test_runs")


@dataclass(frozen=True)
class Rtmx:
    transport: Literal["files", "mcp"] = "files"
    """Whether looptk writes the claim markers itself, or has rtmx's server do it."""
    command: str = "rtmx"
    """Split as a shell would, and run in home with `mcp-server --stdio` added."""

    def __post_init__(self) -> None:
        if not self.command.strip():
            raise Invalid("command", "must name the rtmx program")


@dataclass(frozen=True)
class Config:
    trunk: str | None = None
    """The branch that work lands on. Else main, master or trunk, else the main worktree's branch."""
    files: Files = Files()
    tests: tuple[Suite, ...] = (Suite(),)
    setup: str | None = None
    """Prepares a new checkout."""
    copy: tuple[str, ...] = ()
    """Ignored files that a new checkout needs from home."""
    worktrees: str | None = None
    """The folder for looptk's checkouts. Else `<repository>.looptk`, beside the repository."""
    gates: dict[str, str] = field(default_factory=dict)
    """Commands, by name, that must succeed on a candidate."""
    protect: tuple[str, ...] = ()
    """Paths closed to coders beyond the defaults, in gitignore syntax; `!path` opens one."""
    contracts: tuple[str, ...] = (
        "STANDARDS.md",
        "WORKFLOW.md",
        "docs/architecture.md",
        "CLAUDE.md",
        "AGENTS.md",
    )
    """Documents that only a person may change."""
    immutable: tuple[str, ...] = ()
    """Evidence folders: they may gain files, and on no branch lose or change one."""
    holdout: tuple[str, ...] = ()
    """Tests that are kept out of the coder's worktree, and of which it learns only that they failed."""
    allow: tuple[str, ...] = ()
    """Rules on added code to switch off, by name, or single suppressions to permit, such as `noqa: E501`."""
    coder_branches: tuple[str, ...] = ("loop/*",)
    """Branches on which the hooks treat a commit as a coder's."""
    stages: tuple[StageName, ...] = ("code", "review")
    agents: Agents = Agents()
    sandbox: bool = False
    """Run agents under bubblewrap."""
    deploy: Deploy = Deploy()
    limits: Limits = Limits()
    lanes: int = 1
    """Tasks worked on at once."""
    driver_only: tuple[str, ...] = ()
    """Files that every task would touch. They are closed to coders, and `wire` or the architect edits them."""
    wire: str | None = None
    """Connects new modules, on the candidate, before the gates."""
    cluster: str | None = None
    """The address of a Dask scheduler, to whose workers attempts and gate runs go."""
    rtmx: Rtmx = Rtmx()
    milestones: Literal["stop", "continue"] = "stop"
    followups: Literal["list", "solve"] = "list"
    """What becomes of a followup whose condition is met."""
    push: bool = False
    """Push trunk after each landing. Never forced."""
    notify: str | None = None
    """Gets each run's report on stdin."""

    def __post_init__(self) -> None:
        _inside("copy", *self.copy)
        _positive(self, "lanes")
        if not self.tests:
            raise Invalid("tests", "must list at least one suite")
        if self.deploys and not (self.deploy.command and self.deploy.verify):
            raise Invalid("stages", "has deploy, which needs `deploy.command` and `deploy.verify`")

    @property
    def deploys(self) -> bool:
        return "deploy" in self.stages

    @property
    def roles(self) -> list[str]:
        """Those that the stages need."""
        needs = {
            "discover": "architect reviewer",
            "plan": "architect",
            "spec": "architect",
            "tests": "tester",
            "review": "reviewer",
        }
        return list(
            dict.fromkeys(
                ["coder", *(role for stage in self.stages for role in needs.get(stage, "").split())]
            )
        )

    @property
    def reviews(self) -> bool:
        """`run` refuses to start with review on and no reviewer; a person with no agents at all may still verify."""
        return "review" in self.stages and bool(self.agents.playing("reviewer"))

    @property
    def commands(self) -> list[str]:
        """Every command that runs from the repository's root."""
        agents = [agent.command for agent in vars(self.agents).values() if agent]
        return [
            line
            for line in (
                self.setup,
                self.notify,
                self.wire,
                self.deploy.command,
                self.deploy.verify,
                *self.gates.values(),
                *agents,
            )
            if line
        ]


@lru_cache(maxsize=8)
def parse(data: bytes | None, name: str = FILE) -> Config:
    return schema.read(Config, data, name) if data else Config()
