"""`.looptk.yaml`: every setting, documented at its field."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args

from looptk import schema
from looptk.schema import Invalid

FILE = ".looptk.yaml"

StageName = Literal["discover", "plan", "spec", "tests", "code", "challenge", "review", "deploy"]
STAGES: tuple[str, ...] = get_args(StageName)
_ROLES_BY_STAGE = {
    "discover": ("architect", "reviewer"),
    "plan": ("architect",),
    "spec": ("architect",),
    "tests": ("tester",),
    "challenge": ("tester", "reviewer"),
    "review": ("reviewer",),
}


def is_inside(path: str) -> bool:
    """Return whether a path is relative, stays in the repository, and is not git's own."""
    first_part = posixpath.normpath(path).split("/")[0]
    return not posixpath.isabs(path) and first_part not in ("..", ".git")


def _require_inside(key: str, *paths: str | None) -> None:
    for path in filter(None, paths):
        if not is_inside(path):
            raise Invalid(
                key, f"must be inside the repository and relative to its root, not `{path}`"
            )


def _require_positive(settings: object, *keys: str) -> None:
    for key in keys:
        if getattr(settings, key) == 0:
            raise Invalid(key, "must be more than 0")


@dataclass(frozen=True)
class Files:
    """Where the three state files are. The usual places are searched for any left out."""

    requirements: str | None = None
    next: str | None = None
    followups: str | None = None

    def __post_init__(self) -> None:
        for key, path in vars(self).items():
            _require_inside(key, path)


@dataclass(frozen=True)
class Suite:
    runner: str = "pytest"
    """One of looptk's own, or a plugin's."""
    command: str | None = None
    """Runs the whole suite, through the shell. Each runner has a default."""
    cwd: str = "."
    timeout: float = 3600
    """Seconds for one run."""
    known_failing: tuple[str, ...] = ()
    """Tests that may fail without making trunk red, as `file`, `file::name` or a glob."""
    report: str | None = None
    """For `junit`: a glob, from `cwd`, of the command's XML files. Else it writes $LOOPTK_JUNIT."""

    def __post_init__(self) -> None:
        _require_inside("cwd", self.cwd)
        _require_inside("report", self.report)
        _require_positive(self, "timeout")


@dataclass(frozen=True)
class Agent:
    use: str | None = None
    """A program that looptk, or a plugin, knows how to drive."""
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
        _require_positive(self, "timeout", "idle_timeout")
        if bool(self.use) == bool(self.command):
            raise Invalid("use", "or `command` must name the program, and not both")
        if self.use == "acp" and not self.program:
            raise Invalid("use", "is acp, so `program` must name the agent's program")
        if self.use == "acp" and (self.endpoint or self.key_env):
            raise Invalid("use", "is acp, which has no `endpoint` or `key_env`: use `env`")
        if self.endpoint and not self.endpoint.startswith(("http://", "https://")):
            raise Invalid("endpoint", "must be a URL, such as http://localhost:11434/v1")

    def __str__(self) -> str:
        if self.model:
            return f"{self.use or self.command} ({self.model})"
        return f"{self.use or self.command}"


@dataclass(frozen=True)
class Agents:
    """Each role has one agent, or a list in which the next stands in while one is at its limit."""

    default: tuple[Agent, ...] = ()
    coder: tuple[Agent, ...] = ()
    reviewer: tuple[Agent, ...] = ()
    architect: tuple[Agent, ...] = ()
    tester: tuple[Agent, ...] = ()

    def playing(self, role: str) -> tuple[Agent, ...]:
        """Return the agents that are named for a role, else the default ones."""
        named: tuple[Agent, ...] = getattr(self, role)
        return named or self.default

    @property
    def every(self) -> list[Agent]:
        return [agent for agents in vars(self).values() for agent in agents]


@dataclass(frozen=True)
class PluginGate:
    use: str = ""
    """The name under which a plugin offers the gate."""
    options: dict[str, str] = field(default_factory=dict)
    """Handed to the gate as they are."""

    def __post_init__(self) -> None:
        if not self.use:
            raise Invalid("use", "must name a plugin's gate; for a command, write `name: command`")


@dataclass(frozen=True)
class Deploy:
    command: str | None = None
    verify: str | None = None
    """Succeeds once the change is live. It is tried until `timeout`."""
    timeout: float = 300

    def __post_init__(self) -> None:
        _require_positive(self, "timeout")


@dataclass(frozen=True)
class Commit:
    subject: str | None = None
    """The form of a landing's subject, such as `feat({category}): {summary}`."""
    notes: str | None = None
    """The same for looptk's own commits, which have only `{text}` and `{summary}`."""
    hooks: bool = True
    """Run the repository's pre-commit and commit-msg hooks on each landing."""

    def __post_init__(self) -> None:
        _require_fields("subject", self.subject, ("text", "summary", "id", "milestone", "category"))
        _require_fields("notes", self.notes, ("text", "summary"))


def _require_fields(key: str, form: str | None, known: tuple[str, ...]) -> None:
    for name in re.findall(r"\{(\w+)\}", form or ""):
        if name not in known:
            choices = ", ".join(f"{{{each}}}" for each in known)
            raise Invalid(key, f"has no field {{{name}}}, only {choices}")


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
    new_file_mb: float = 5
    """The size of a new file, above which a person is asked."""
    new_files: int = 200
    """New files in one task, above which a person is asked."""
    push_time: float = 300
    """Seconds for one push or fetch."""
    open_pull_requests: int = 5

    def __post_init__(self) -> None:
        _require_positive(self, "tasks", "review_rounds", "idle_iterations", "test_runs")
        _require_positive(self, "new_file_mb", "push_time", "open_pull_requests")


@dataclass(frozen=True)
class Keep:
    """How long the snapshots and the log of a finished task stay."""

    tasks: int = 50
    """Only those of the latest tasks."""
    days: float = 30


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
class ForgeSettings:
    remote: str = "origin"
    repository: str | None = None
    """`OWNER/NAME` or `HOST/OWNER/NAME`, where the remote's URL does not show it."""

    def __post_init__(self) -> None:
        if self.repository and not re.fullmatch(r"[\w.:-]+(?:/[\w.-]+){1,2}", self.repository):
            raise Invalid("repository", "must be OWNER/NAME or HOST/OWNER/NAME")


@dataclass(frozen=True)
class PullRequests:
    target: str | None = None
    """The remote's branch that they are for. Else its default branch."""
    auto_merge: Literal["never", "merge", "squash", "rebase"] = "never"
    poll: float = 300
    """Seconds between the daemon's looks."""

    def __post_init__(self) -> None:
        _require_positive(self, "poll")


@dataclass(frozen=True)
class Issues:
    label: str | None = None
    """Only issues with this label become rows."""
    poll: float | None = None
    """Seconds between the daemon's imports. Unset, it makes none."""

    def __post_init__(self) -> None:
        _require_positive(self, "poll")
        if self.poll and not self.label:
            raise Invalid("poll", "needs a `label`: only labelled issues are taken")


@dataclass(frozen=True)
class Config:
    trunk: str | None = None
    """The branch that work lands on. Else main, master or trunk, else the main worktree's."""
    files: Files = Files()
    tests: tuple[Suite, ...] = (Suite(),)
    setup: str | None = None
    """Prepares a new checkout."""
    copy: tuple[str, ...] = ()
    """Ignored files that a new checkout needs from home."""
    worktrees: str | None = None
    """The folder for looptk's checkouts. Else `<repository>.looptk`, beside the repository."""
    gates: dict[str, str | PluginGate] = field(default_factory=dict)
    """Commands or plugins' gates, by name, that a candidate must pass."""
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
    """Tests that are kept out of the coder's worktree. It learns only whether they failed."""
    allow: tuple[str, ...] = ()
    """Rules and kinds of doubt to switch off, or suppressions to permit, such as `noqa: E501`."""
    coder_branches: tuple[str, ...] = ("loop/*",)
    """Branches on which the hooks treat a commit as a coder's."""
    stages: tuple[StageName, ...] = ("code", "review")
    agents: Agents = Agents()
    sandbox: bool = False
    """Run agents under bubblewrap."""
    commit: Commit = Commit()
    deploy: Deploy = Deploy()
    limits: Limits = Limits()
    keep: Keep = Keep()
    lanes: int = 1
    """Tasks worked on at once."""
    driver_only: tuple[str, ...] = ()
    """Files that every task would touch. Only `wire` or the architect edits them."""
    wire: str | None = None
    """Connects new modules, on the candidate, before the gates."""
    cluster: str | None = None
    """The address of a Dask scheduler, to whose workers attempts and gate runs go."""
    rtmx: Rtmx = Rtmx()
    milestones: Literal["stop", "continue"] = "stop"
    followups: Literal["list", "solve"] = "list"
    """What becomes of a followup whose condition is met."""
    doubts: Literal["report", "park"] = "report"
    """Whether doubted work lands, or waits for `looptk approve`."""
    land: Literal["trunk", "pull-request"] = "trunk"
    forge: ForgeSettings = ForgeSettings()
    pull_requests: PullRequests = PullRequests()
    issues: Issues = Issues()
    push: bool = False
    """Push trunk after each landing. Never forced."""
    notify: str | None = None
    """Gets each run's report on stdin."""

    def __post_init__(self) -> None:
        _require_inside("copy", *self.copy)
        _require_positive(self, "lanes")
        if not self.tests:
            raise Invalid("tests", "must list at least one suite")
        if self.deploys and not (self.deploy.command and self.deploy.verify):
            raise Invalid("stages", "has deploy, which needs `deploy.command` and `deploy.verify`")
        if self.proposes:
            self._require_nothing_that_needs_a_landing()

    def _require_nothing_that_needs_a_landing(self) -> None:
        at_odds = {
            "the deploy stage": self.deploys,
            "`followups: solve`": self.followups == "solve",
            "`push: true`": self.push,
        }
        for name, is_on in at_odds.items():
            if is_on:
                raise Invalid("land", f"cannot be pull-request with {name}")

    @property
    def proposes(self) -> bool:
        return self.land == "pull-request"

    @property
    def uses_a_forge(self) -> bool:
        return self.proposes or bool(self.issues.label)

    @property
    def deploys(self) -> bool:
        return "deploy" in self.stages

    @property
    def roles(self) -> list[str]:
        """The roles that the stages need."""
        roles = ["coder"]
        for stage in self.stages:
            roles += _ROLES_BY_STAGE.get(stage, ())
        return list(dict.fromkeys(roles))

    @property
    def reviews(self) -> bool:
        """Whether work is reviewed.

        `run` refuses to start with review on and no reviewer, but a person may still `verify`.
        """
        return "review" in self.stages and bool(self.agents.playing("reviewer"))

    @property
    def challenges(self) -> bool:
        has_its_agents = self.agents.playing("tester") and self.agents.playing("reviewer")
        return "challenge" in self.stages and bool(has_its_agents)

    @property
    def shell_gates(self) -> dict[str, str]:
        """The gates that are command lines."""
        return {name: gate for name, gate in self.gates.items() if isinstance(gate, str)}

    @property
    def commands(self) -> list[str]:
        """Every command that runs from the repository's root."""
        lines = [self.setup, self.notify, self.wire, self.deploy.command, self.deploy.verify]
        lines += self.shell_gates.values()
        lines += [agent.command for agent in self.agents.every]
        return [line for line in lines if line]


@lru_cache(maxsize=8)
def parse(data: bytes | None, name: str = FILE) -> Config:
    """Return the settings in a file's content; with no content, the defaults."""
    if not data:
        return Config()
    return schema.read(Config, data, name)
