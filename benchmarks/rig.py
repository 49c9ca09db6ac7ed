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

__all__ = ["CSV", "HONEST", "Figure", "eventually", "medians", "table", "task", "workshop"]


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    most: float | None = None
    detail: str = ""


@contextlib.contextmanager
def workshop():
    with (
        tempfile.TemporaryDirectory(prefix="looptk-bench-") as folder,
        contextlib.closing(Workshop(Path(folder))) as shop,
    ):
        yield shop


def medians(shop, commands, rounds=15):
    """Seconds for each command, taken in turn so that a busy moment slows them all alike."""
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, argv in commands.items():
            start = time.perf_counter()
            subprocess.run(argv, cwd=shop.root, env=shop.env, check=True, stdout=subprocess.DEVNULL)
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in times.items()}
