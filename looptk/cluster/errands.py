"""What passes between the coordinator and a worker."""

from dataclasses import dataclass

from looptk.agents.attempt import AgentResult
from looptk.agents.protocol import Brief
from looptk.agents.sandbox import Sandbox
from looptk.config import Agent, Config
from looptk.errors import Cancelled
from looptk.referee.executor import SuiteRequest
from looptk.referee.results import SuiteRun


@dataclass(frozen=True)
class Attempt:
    """A request to run an agent on a commit."""

    commit: str
    config: Config
    agent: Agent
    brief: Brief
    sandbox: Sandbox | None
    env: dict[str, str]
    """Added to the worker's own environment."""


@dataclass(frozen=True)
class Work:
    """What an agent has written so far."""

    commit: str
    bundle: bytes
    """It leaves out the commit that the attempt began from."""


@dataclass(frozen=True)
class Attempted:
    result: AgentResult
    work: Work | None = None
    """None from an agent that may only read."""


@dataclass(frozen=True)
class Errand:
    """A request, with the commits that a worker needs for it."""

    clone: str
    """Tells apart the repositories that share a cluster."""
    what: SuiteRequest | Attempt
    trunk: str
    basis: tuple[str, ...]
    """The commits that the bundle leaves out."""
    bundle: bytes


@dataclass(frozen=True)
class Lacking:
    """The worker does not have the bundle's basis."""

    worker: str
    known: tuple[str, ...]


@dataclass(frozen=True)
class Unfit:
    """Something is wrong on the worker that is no fault of the task's."""

    worker: str
    problem: str


Outcome = SuiteRun | Attempted | Lacking | Unfit | Cancelled


def commits(what: SuiteRequest | Attempt, trunk: str) -> list[str]:
    """Return the commits that a worker must have to carry a request out."""
    needed = [what.commit, trunk]
    if isinstance(what, SuiteRequest) and what.parent:
        needed.append(what.parent)
    return needed
