"""Whether a command still shows life: output, changed files, or a process that is busy."""

import contextlib
import time
from collections.abc import Callable

_LONGEST_PAUSE = 5.0
_BUSY = 0.05
"""The share of one core above which a process tree is working, and not merely polling."""


class Life:
    def __init__(self, pid: int, patience: float | None, changed: Callable[[], bool]) -> None:
        self._pid, self._patience, self._changed = pid, patience, changed
        self._last_sign = self._last_look = time.monotonic()
        self._pause = min(1.0, (patience or 0) / 3)
        self._cpu = 0.0

    def seen(self) -> None:
        self._last_sign = time.monotonic()

    def over(self) -> bool:
        now = time.monotonic()
        if not self._patience or now < min(
            self._last_look + self._pause, self._last_sign + self._patience
        ):
            return False
        cpu, changed = self._cpu_seconds(), self._changed()
        if changed or cpu - self._cpu > max(_BUSY * (now - self._last_look), 0.015):
            self.seen()
        self._cpu, self._last_look = cpu, time.monotonic()
        # Looking at a large tree is slow, so it is done less often.
        self._pause = max(
            min(2 * self._pause, _LONGEST_PAUSE, self._patience / 3), 20 * (self._last_look - now)
        )
        return now >= self._last_sign + self._patience

    def _cpu_seconds(self) -> float:
        import psutil

        seconds = 0.0
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(self._pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    seconds += sum(process.cpu_times()[:4])
        return seconds
