"""What passes between the coordinator and a worker."""

from dataclasses import dataclass

from looptk.agents.attempt import Result
from looptk.agents.protocol import Brief
from looptk.agents.sandbox import Sandbox
from looptk.config import Agent, Config
from looptk.errors import Cancelled, LooptkError
from looptk.referee.bench import Order
from looptk.referee.results import Examination


@dataclass(frozen=True)
class Attempt:
    commit: str
    config: Config
    agent: Agent
    brief: Brief
    sandbox: Sandbox | None
    env: dict[str, str]
    """Added to the worker's own environment."""


@dataclass(frozen=True)
class Attempted:
    result: Result
    work: str | None = None
    """A commit, if the agent changed anything that it was meant to."""
    bundle: bytes = b""


@dataclass(frozen=True)
class Errand:
    clone: str
    """Tells apart the repositories that share a cluster."""
    what: Order | Attempt
    basis: tuple[str, ...]
    """The commits that the bundle leaves out."""
    bundle: bytes


@dataclass(frozen=True)
class Lacking:
    """The worker does not have the bundle's basis."""

    worker: str
    known: tuple[str, ...]


Outcome = Examination | Attempted | Lacking | LooptkError | Cancelled


def commits(what: Order | Attempt) -> list[str]:
    return [what.commit, what.parent] if isinstance(what, Order) and what.parent else [what.commit]
