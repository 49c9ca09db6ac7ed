"""Whole runs, with scripted agents."""

import json
import shutil
import statistics
import sys
import time
from pathlib import Path

from benchmarks.rig import HONEST, Figure, eventually, medians, task, workshop
from looptk.process.supervisor import Command, Supervisor, shell

SUITE = [sys.executable, "-m", "pytest", "-q"]
LIBRARIES = "pygit2, filelock, ruamel.yaml, jinja2.sandbox, pathspec"
BULK = "import pytest\n\n\n@pytest.mark.parametrize('n', range(1000))\ndef test_sum(n):\n    assert sum(range(n)) >= 0\n"


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def keeper():
    """What supervision adds to each command of a run."""
    supervisor, command, seconds = Supervisor(), Command(shell(":"), Path("/"), {}, 60), []
    with supervisor.keepers.kept_ready():
        for _ in range(15):
            time.sleep(0.1)  # the least that a run takes between two commands
            seconds.append(supervisor.run(command).seconds)
    return statistics.median(seconds)


def profile(shop, numbers, supervision):
    """Seconds of one `looptk run` on these tasks, by where they go. `own` is all but its agents and test runs."""
    start = time.perf_counter()
    done = shop.sh(
        sys.executable,
        "-P",
        Path(__file__).with_name("stopwatch.py"),
        "run",
        *(f"W-{n}" for n in numbers),
    )
    whole = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    (_, imports), (processes, git), (count, commands) = json.loads(
        done.stdout.splitlines()[-1]
    ).values()
    parts = {"imports": imports, "git": git, "supervision": count * supervision}
    own = whole - commands + parts["supervision"]
    return {"own": own, **parts, "rest": own - sum(parts.values()), "processes": processes}


def middle(profiles):
    return {key: statistics.median(each[key] for each in profiles) for key in profiles[0]}


def described(parts):
    return (
        "imports {imports:.2f}, {processes:.0f} git processes {git:.2f}, "
        "supervision {supervision:.2f}, other Python {rest:.2f}"
    ).format(**parts)


def against_the_suite(what, bulk):
    with workshop() as shop:
        shop.write("tests/test_bulk.py", bulk)
        shop.project([task(n) for n in range(2, 9)])
        suites, cold, warm = [], [], []
        for n in range(2, 9):
            # Before each task, since a test that still fails costs time.
            suites.append(timed(shop.sh, *SUITE))
            cached = n > 2 and n % 2
            if not cached:
                shutil.rmtree(shop.root / ".git/looptk/baselines", ignore_errors=True)
            (warm if cached else cold).append(timed(shop.looptk, "run", f"W-{n}"))
    suite, first, later = map(statistics.median, (suites, cold, warm))
    detail = (
        f"{first:.2f} s against {suite:.2f} s; {later / suite:.2f} runs with trunk's results cached"
    )
    return Figure(
        f"one task, instant agent, {what}", first / suite, "runs of the suite", 3.5, detail
    )


def own_time():
    with workshop() as shop:
        shop.project([task(n) for n in range(2, 28)])
        supervision, ones, fours = keeper(), [], []
        shop.looptk("run", "W-2")
        for n in range(3, 28, 5):
            ones.append(profile(shop, [n], supervision))
            fours.append(profile(shop, range(n + 1, n + 5), supervision))
        floor = medians(shop, {"floor": [sys.executable, "-c", f"import {LIBRARIES}"]}, 7)["floor"]
    one, four = middle(ones), middle(fours)
    further = {key: (four[key] - one[key]) / 3 for key in one}
    yield Figure("looptk's own time, a run of one task", one["own"], "s", 0.3, described(one))
    yield Figure(
        "looptk's own time, each further task", further["own"], "s", 0.3, described(further)
    )
    yield Figure(f"`import {LIBRARIES}`, whole process", floor, "s")


def large_tree():
    with workshop() as shop:
        for n in range(20_000):
            shop.write(f"data/{n // 100}/{n}.txt", f"{n}\n".encode() * 20)
        shop.project([task(n) for n in range(2, 10)])
        shop.looptk("run", "W-2")
        supervision, profiles, adds = keeper(), [], []
        for n in range(3, 10):
            # The last task's worktree is deleted in the background, which would slow the yardstick.
            eventually(lambda: not list(shop.root.parent.glob("*.looptk/.looptk-trash/*")))
            adds.append(
                timed(shop.git, "worktree", "add", "--quiet", "--detach", shop.spare / f"plain-{n}")
            )
            profiles.append(profile(shop, [n], supervision))
        eventually(lambda: not list(shop.root.parent.glob("*.looptk/.looptk-trash/*")))
    parts, plain = middle(profiles), statistics.median(adds)
    detail = f"{parts['own']:.2f} s against {plain:.2f} s: {described(parts)}"
    yield Figure(
        "looptk's own time, 20,000 files",
        parts["own"] / plain,
        "times `git worktree add`",
        1.5,
        detail,
    )


def eight_lanes():
    with workshop() as shop:
        shop.project([task(n) for n in range(2, 10)], coder=f"sleep 20\n{HONEST}")
        seconds = timed(shop.looptk, "run", "--lanes", "8")
        yield Figure(
            "8 tasks, 8 lanes, agents that take 20 s",
            seconds / 20,
            "times one agent",
            1.6,
            "one run",
        )


def measure():
    yield against_the_suite("1,008 tests", BULK)
    yield against_the_suite("8 tests", "")
    yield from own_time()
    yield from large_tree()
    yield from eight_lanes()
