"""Waiting for a usage limit or an outage to end. It holds for every lane with the same agent."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from looptk.errors import Cancelled
from looptk.text import duration

_REMINDER = 900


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

    def first_free(self, agents: Sequence[str], say: Callable[[str], None]) -> int:
        """Wait until one of these may be called, and return its position. Raises Cancelled."""
        remind_at = 0.0
        # By the wall clock, in slices: a machine that sleeps stops the monotonic one.
        while not self._cancel.is_set():
            pauses = [self._pause(agent) for agent in agents]
            now = time.time()
            for position, pause in enumerate(pauses):
                if pause.until <= now:
                    return position
            soonest = min(pauses)
            if now >= remind_at:
                until = time.strftime("%a %H:%M:%S", time.localtime(soonest.until))
                left = duration(soonest.until - now)
                cause = f"a usage limit or an outage: {soonest.why}"
                say(f"waiting until {until}, {left} more, for {cause}")
                remind_at = now + _REMINDER
            if self._given_up.is_set():
                break
            self._cancel.wait(min(soonest.until - now, 1))
        raise Cancelled

    def _pause(self, agent: str) -> _Pause:
        return self._pauses.get(agent, _Pause())
