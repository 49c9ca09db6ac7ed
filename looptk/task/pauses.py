"""Waiting for a usage limit or an outage to end. It holds for every lane with the same agent."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from looptk.errors import Cancelled


class _Pause(NamedTuple):
    until: float = 0
    """Seconds since the epoch."""
    why: str = ""


class AgentPauses:
    def __init__(self, cancel: threading.Event) -> None:
        self._cancel = cancel
        self._given_up = threading.Event()
        self._pauses: dict[str, _Pause] = {}

    def extend(self, agent: str, until: float, why: str) -> None:
        """Pause an agent. A short limit never replaces a longer one."""
        self._pauses[agent] = max(self._pause(agent), _Pause(until, why))

    def give_up(self) -> None:
        """End every wait, now and later: the run has met a stop."""
        self._given_up.set()

    def wait(self, agent: str, say: Callable[[str], None]) -> None:
        """Return once the agent may be called. Raises Cancelled."""
        pause = self._pause(agent)
        if pause.until > time.time():
            until = time.strftime("%a %H:%M:%S", time.localtime(pause.until))
            say(f"waiting until {until} for a usage limit or an outage: {pause.why}")
        # By the wall clock, in slices: a machine that sleeps stops the monotonic one.
        while (left := self._pause(agent).until - time.time()) > 0:
            if self._given_up.is_set() or self._cancel.wait(min(left, 1)):
                raise Cancelled
        if self._cancel.is_set():
            raise Cancelled

    def _pause(self, agent: str) -> _Pause:
        return self._pauses.get(agent, _Pause())
