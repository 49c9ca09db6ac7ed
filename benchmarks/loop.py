"""Whole runs, with scripted agents."""

import shutil
import sys
from statistics import mean, median

from benchmarks.rig import HONEST, Figure, eventually, ratio, task, timed, workshop

SUITE = [sys.executable, "-m", "pytest", "-q"]
THOUSAND_TESTS = """\
import pytest


@pytest.mark.parametrize("n", range(1000))
def test_sum(n):
    assert sum(range(n)) >= 0
"""
AGENT_SECONDS = 20
PROJECTS = 4


def against_the_suite(name, more_tests, most):
    """Return the cost of one task in runs of the project's own tests.

    It is a ratio of means. Where a machine's speed changes by the second, a short command's median
    is that of one speed, and a long command's is not.
    """
    suite_times = []
    cold_times = []
    cached_times = []
    for _ in range(PROJECTS):
        with workshop() as shop:
            shop.write("tests/test_bulk.py", more_tests)
            shop.project([task(n) for n in range(2, 9)])
            for n in range(2, 9):
                # The suite is timed before each task, since a test that still fails costs time.
                suite_times += [timed(shop.sh, *SUITE) for _ in range(2)]
                if n % 2 == 0:
                    shutil.rmtree(shop.root / ".git/looptk/baselines", ignore_errors=True)
                    cold_times.append(timed(shop.looptk, "run", f"W-{n}"))
                else:
                    cached_times.append(timed(shop.looptk, "run", f"W-{n}"))

    suite = mean(suite_times)
    cold = mean(cold_times)
    detail = (
        f"{cold:.2f} s against {suite:.2f} s; "
        f"{mean(cached_times) / suite:.2f} runs with trunk's results cached"
    )
    what = f"one task, instant agent, {name}"
    return Figure(what, cold / suite, "runs of the suite", most, detail)


def wait_for_deletions(shop):
    """Wait for the last task's worktree to go, which would slow whatever is timed next."""
    eventually(lambda: not list(shop.root.parent.glob("*.looptk/.looptk-trash/*")))


def large_tree():
    """Return what 20,000 files add to a task, against what git takes to check them out."""
    rows = [task(n) for n in range(2, 10)]
    added_times = []
    checkout_times = []
    with workshop() as small, workshop() as large:
        for n in range(20_000):
            large.write(f"data/{n // 100}/{n}.txt", f"{n}\n".encode() * 20)
        for shop in (small, large):
            # Otherwise most of the difference would be pytest's own search for tests.
            shop.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
            shop.project(rows)
            # The first task pays for checkouts that later ones reuse.
            shop.looptk("run", "W-2")
        wait_for_deletions(large)

        for n in range(3, 10):
            add = ("worktree", "add", "--quiet", "--detach", large.spare / f"plain-{n}")
            checkout_times.append(timed(large.git, *add))
            in_small = timed(small.looptk, "run", f"W-{n}")
            in_large = timed(large.looptk, "run", f"W-{n}")
            added_times.append(in_large - in_small)
            wait_for_deletions(large)

    what = "what 20,000 files add to a task"
    return ratio(what, median(added_times), "`git worktree add`", median(checkout_times))


def eight_lanes():
    with workshop() as shop:
        shop.project([task(n) for n in range(2, 10)], coder=f"sleep {AGENT_SECONDS}\n{HONEST}")
        seconds = timed(shop.looptk, "run", "--lanes", "8")
        assert len(shop.done()) == 8
    what = f"8 tasks, 8 lanes, agents that take {AGENT_SECONDS} s"
    return Figure(what, seconds / AGENT_SECONDS, "times one agent", most=1.6, detail="one run")


def measure():
    yield against_the_suite("1,008 tests", THOUSAND_TESTS, most=3.5)
    yield against_the_suite("8 tests", "", most=6)
    yield large_tree()
    yield eight_lanes()
