"""What looptk asks of a forge. Any call may raise Unavailable."""

import enum
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from looptk.errors import Unavailable


class Declined(Unavailable):
    """The forge works, and has said no to this one request."""


class State(enum.Enum):
    OPEN = enum.auto()
    MERGED = enum.auto()
    CLOSED = enum.auto()


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: State = State.OPEN
    head: str = ""
    merged_as: str = ""
    """The commit that merging it made."""
    body: str = ""


class Request(NamedTuple):
    """Something that a pull request is asked to change."""

    id: str
    source: str
    """Who or what asks, and where."""
    text: str


class Check(NamedTuple):
    name: str
    has_failed: bool
    is_pending: bool
    summary: str = ""
    job: int | None = None
    """Names its log, if the forge has one."""


class Blocker(NamedTuple):
    url: str
    is_open: bool


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    title: str
    body: str
    is_open: bool
    milestone: str = ""
    blockers: tuple[Blocker, ...] = ()


class Forge(Protocol):
    name: str
    """The repository, as `host/owner/name`."""

    def may_push(self) -> bool:
        """Return whether the login has write access. This shows that the forge can be used."""

    def pull_requests_of(self, branch: str) -> list[PullRequest]:
        """Return those from this branch of the repository itself, in any state, newest first."""

    def open(self, branch: str, target: str, title: str, body: str) -> PullRequest: ...

    def describe(self, number: int, body: str) -> None: ...

    def merge_when_ready(self, number: int, head: str, method: str) -> None: ...

    def cancel_merge(self, number: int) -> None:
        """Undo `merge_when_ready`, if it is in force."""

    def requests(self, number: int) -> list[Request]:
        """Return the requests for changes, and the line comments, of people with write access."""

    def own_comments(self, number: int) -> list[str]: ...

    def comment(self, number: int, body: str) -> None: ...

    def checks(self, commit: str) -> list[Check]: ...

    def log_of(self, check: Check) -> str:
        """Return what a check printed; nothing if that cannot be had."""

    def open_issues(self, label: str) -> list[Issue]: ...

    def issue(self, number: int) -> Issue | None:
        """Return None if it has been deleted."""
