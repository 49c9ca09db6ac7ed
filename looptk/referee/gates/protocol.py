"""What the referee asks of a gate. This is public: see docs/plugins.md."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from looptk.git.changes import Change
from looptk.process.supervisor import Finished
from looptk.referee.links import Link
from looptk.referee.results import Doubt, Objection


@dataclass(frozen=True)
class GateRequest:
    """What a gate is given. When trunk itself is tested, `base` is `candidate`."""

    base: str
    """The commit of trunk that the candidate is built on."""
    candidate: str
    """The commit to judge."""
    changes: tuple[Change, ...]
    """From `base` to `candidate`, the state files included."""
    links: tuple[Link, ...]
    """The tests of the rows that the candidate closes."""
    checkout: Path
    """A clean checkout of the candidate."""
    read: Callable[[str, str], bytes | None]
    """`read(commit, path)` gives a file's content, or None if the commit has no such file."""
    shell: Callable[[str], Finished]
    """Runs a command line in the checkout, supervised and with a time limit."""
    options: Mapping[str, str] = field(default_factory=dict)
    """From this gate's entry in the configuration."""


@dataclass(frozen=True)
class GateResult:
    objections: Sequence[Objection] = ()
    """What is certainly wrong. With any, the candidate does not land."""
    doubts: Sequence[Doubt] = ()
    """What is probably wrong. The candidate lands, and a person is shown these."""


class Gate(Protocol):
    """Judges a candidate. One object serves every lane, so it keeps no state between calls."""

    @abstractmethod
    def judge(self, request: GateRequest) -> GateResult:
        """Return the objections and the doubts. An exception stops the run, and nothing lands."""
