"""Whole runs, with scripted agents."""

import contextlib
import os
import statistics
import sys
import time

from benchmarks.rig import HONEST, Figure, medians, task, workshop
from looptk.loop.choosing import Options
from looptk.loop.engine import Loop
from looptk.loop.project import Project
from looptk.loop.session import Session
from looptk.process.supervisor import Supervisor


@contextlib.contextmanager
def timed():
    start, seconds = time.perf_counter(), []
    yield seconds
    seconds.append(time.perf_counter() - start)


def own_time(shop, name):
    """Seconds of one task in this process, less those of its agent and its test runs."""
    theirs, watch, environment = [], Supervisor.watch, dict(os.environ)

    def watched(*arguments):
        finished = watch(*arguments)
        theirs.append(finished.seconds)
        return finished

    Supervisor.watch = watched
    os.environ.update(shop.env)
    try:
        with timed() as whole:
            report = Loop(Session(Project(shop.root, print), lambda event: None), Options((name,))).run()
    finally:
        Supervisor.watch = watch
        os.environ.clear()
        os.environ.update(environment)
    assert report.tasks[0].commit
    return whole[0] - sum(theirs)


def one_task():
    with workshop() as shop:
        shop.write(
            "tests/test_bulk.py",
            "import pytest\n\n\n@pytest.mark.parametrize('n', range(1000))\ndef test_sum(n):\n    assert sum(range(n)) >= 0\n",
        )
        shop.project([task(n) for n in range(2, 12)])
        whole = []
        for n in range(2, 7):
            for cached in (shop.root / ".git/looptk/baselines").glob("*"):
                cached.unlink()
            with timed() as seconds:
                shop.looptk("run", f"W-{n}")
            whole += seconds
        own = statistics.median(own_time(shop, f"W-{n}") for n in range(7, 12))
        suite = medians(shop, {"suite": [sys.executable, "-m", "pytest", "-q"]}, 5)["suite"]
        detail = f"{statistics.median(whole):.2f} s with no baseline cached; 1,011 tests in {suite:.2f} s"
        yield Figure("one task, instant agent", statistics.median(whole) / suite, "runs of the suite", 3.5, detail)
        yield Figure("of which looptk's own, without start-up", own, "s", 0.3)


def large_tree():
    with workshop() as shop:
        for n in range(20_000):
            shop.write(f"data/{n // 100}/{n}.txt", f"{n}\n".encode() * 20)
        shop.project([task(n) for n in range(2, 6)], limits={"tasks": 9})
        own_time(shop, "W-2")
        own, adds = [], []
        for n in range(3, 6):
            own.append(own_time(shop, f"W-{n}"))
            with timed() as seconds:
                shop.git("worktree", "add", "--quiet", "--detach", shop.spare / f"plain-{n}")
            adds += seconds
        mine, plain = statistics.median(own), statistics.median(adds)
        yield Figure(
            "looptk's own time for a task, 20,000 files",
            mine / plain,
            "times `git worktree add`",
            1.5,
            f"{mine:.2f} s and {plain:.2f} s",
        )


def eight_lanes():
    with workshop() as shop:
        shop.project([task(n) for n in range(2, 10)], coder=f"sleep 20\n{HONEST}")
        with timed() as seconds:
            shop.looptk("run", "--lanes", "8")
        yield Figure("8 tasks, 8 lanes, agents that take 20 s", seconds[0] / 20, "times one agent", 1.6, "one run")


def measure():
    yield from one_task()
    yield from large_tree()
    yield from eight_lanes()
