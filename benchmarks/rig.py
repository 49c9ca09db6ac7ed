"""Throwaway repositories and timing."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from workshop import CSV, HONEST, Workshop, eventually, table, task

__all__ = [
    "CSV",
    "HONEST",
    "Figure",
    "eventually",
    "medians",
    "ratio",
    "table",
    "task",
    "timed",
    "workshop",
]


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    most: float | None = None
    """The limit, for a figure that is a guard."""
    detail: str = ""

    @property
    def is_missed(self):
        return self.most is not None and self.value > self.most


def ratio(what, seconds, yardstick, yardstick_seconds, most=None):
    """Return the figure for how many times as long as a yardstick something takes."""
    detail = f"{seconds:.3f} s against {yardstick_seconds:.3f} s"
    return Figure(what, seconds / yardstick_seconds, f"times {yardstick}", most, detail)


@contextlib.contextmanager
def workshop():
    """Yield an empty repository in a temp folder."""
    with (
        tempfile.TemporaryDirectory(prefix="looptk-bench-") as folder,
        contextlib.closing(Workshop(Path(folder))) as shop,
    ):
        yield shop


def timed(action, *arguments, **options):
    """Call `action`, and return how many seconds it took."""
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def medians(shop, commands, rounds=15):
    """Return the seconds for each command. They take turns, so a busy moment slows all alike."""
    options = {"cwd": shop.root, "env": shop.env, "check": True, "stdout": subprocess.DEVNULL}
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, argv in commands.items():
            times[name].append(timed(subprocess.run, argv, **options))
    return {name: statistics.median(seconds) for name, seconds in times.items()}
