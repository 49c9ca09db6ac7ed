"""What the adapters of programs that print one JSON event a line have in common.

An event may have any shape, so each accessor gives an empty value in place of an error.
"""

import abc
import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from looptk.agents.adapters import failures
from looptk.agents.protocol import Account, AgentStatus, Launch
from looptk.process.supervisor import Finished

Event = dict[str, Any]


def parsed(line: str | bytes) -> Event:
    """Return the JSON object in a line, or an empty one."""
    try:
        return part(json.loads(line))
    except (ValueError, RecursionError):
        return {}


def part(value: object, *keys: str) -> Event:
    """Return the object that these keys lead to, or an empty one."""
    for key in keys:
        if not isinstance(value, dict):
            return {}
        value = value.get(key)
    return value if isinstance(value, dict) else {}


def word(event: Event, key: str) -> str:
    """Return the string under a key, or an empty one."""
    value = event.get(key)
    return value if isinstance(value, str) else ""


def records(files: Iterable[Path]) -> Iterator[Event]:
    """Yield each line of these transcripts. A file that cannot be read has none."""
    for file in files:
        with contextlib.suppress(OSError), file.open("rb") as stream:
            for line in stream:
                yield parsed(line)


def is_id(text: str) -> bool:
    """Return whether a conversation's id is safe in an argument and in a file pattern."""
    return bool(re.fullmatch(r"\w[\w-]{0,127}", text))


class Run(abc.ABC):
    """The base of a `Conversation`. A subclass takes the events and gives the account."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.id = ""
        """The conversation's, once the program has named it."""
        self.has_answered = False
        """It has given its result, and has only to exit."""
        self._has_events = False

    def hear(self, line: str) -> None:
        event = parsed(line)
        if word(event, "type"):
            self._has_events = True
            self.take(event)

    @abc.abstractmethod
    def take(self, event: Event) -> None:
        """Take one event, which has a `type`."""

    def identify(self, conversation: str) -> None:
        if is_id(conversation):
            self.id = conversation

    def unexplained(self, finished: Finished) -> Account:
        """Return the account of a run whose events tell of neither a result nor an error."""
        output = finished.output.strip()
        # Once there are events, the output holds the model's words too.
        if finished.status and not self._has_events:
            account = failures.account_of(output)
            if failures.is_turned_away(account):
                return account
        text = f"exited with {finished.status} and no result\n{failures.shortened(output)}"
        return Account(AgentStatus.HARD_FAIL, text)
