"""Whether a command still shows life: output, changed files, or a process that is busy."""

import contextlib
import time
from collections.abc import Callable

_LONGEST_PAUSE = 5.0
_BUSY = 0.05
"""The share of one core above which a process tree is working, and not merely polling."""
_LEAST_CPU_SECONDS = 0.015
"""Processor time is counted in ticks of 10 ms, and one tick is no sign of work."""


class Life:
    """Follows the descendants of `pid`. `patience` is how many seconds they may seem idle."""

    def __init__(self, pid: int, patience: float | None, changed: Callable[[], bool]) -> None:
        self._pid = pid
        self._patience = patience or 0.0
        self._changed = changed
        self._last_sign = time.monotonic()
        self._last_look = self._last_sign
        self._pause = min(1.0, self._patience / 3)
        self._cpu = 0.0

    def seen(self) -> None:
        """Record a sign of life."""
        self._last_sign = time.monotonic()

    def idle_for(self) -> float:
        return time.monotonic() - self._last_sign

    def over(self) -> bool:
        """Return whether the patience has run out with no sign of life."""
        if not self._patience:
            return False
        now = time.monotonic()
        next_look = min(self._last_look + self._pause, self._last_sign + self._patience)
        if now < next_look:
            return False
        self._look(now)
        return now >= self._last_sign + self._patience

    def _look(self, now: float) -> None:
        """Look for changed files and for processor time, and decide when to look again."""
        cpu = self._cpu_seconds()
        enough_cpu = max(_BUSY * (now - self._last_look), _LEAST_CPU_SECONDS)
        if self._changed() or cpu - self._cpu > enough_cpu:
            self.seen()
        self._cpu = cpu
        self._last_look = time.monotonic()

        usual_pause = min(2 * self._pause, _LONGEST_PAUSE, self._patience / 3)
        # Looking at a large tree is slow, so it is done less often.
        look_took = self._last_look - now
        self._pause = max(usual_pause, 20 * look_took)

    def _cpu_seconds(self) -> float:
        import psutil

        seconds = 0.0
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(self._pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    times = process.cpu_times()
                    seconds += times.user + times.system
                    seconds += times.children_user + times.children_system
        return seconds
