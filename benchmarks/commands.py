"""The short commands, each as a whole process, against a yardstick timed in the same run."""

import contextlib
import math
import sys

from benchmarks import backlog_md, backlogs
from benchmarks.rig import CSV, Figure, medians, ratio, workshop

PYTHON = [sys.executable, "-c", "pass"]
FILELOCK = [sys.executable, "-c", "import filelock"]
READER = [sys.executable, "-c", f"import csv; list(csv.reader(open({CSV!r}, newline='')))"]
NEXT = ["looptk", "next"]
MEGABYTE = 1 << 20
# A child's peak starts from its parent's, so a small process must stand between.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""
SETTINGS = """\
tests:
  - runner: pytest
    timeout: 600
gates:
  lint: ruff check .
agents:
  default:
    use: claude
limits:
  tasks: 20
"""


@contextlib.contextmanager
def project_with(rows):
    """Yield a repository with committed settings, and these rows in its working CSV."""
    with workshop() as shop:
        shop.write(".looptk.yaml", SETTINGS)
        shop.commit()
        shop.write(CSV, backlogs.spreadsheet(rows))
        yield shop


def small_backlog():
    commands = {
        "python": PYTHON,
        "next": NEXT,
        "filelock": FILELOCK,
        "claim --no-worktree": ["looptk", "claim", "--no-worktree"],
        "release": ["looptk", "release"],
    }
    with project_with(backlogs.ordinary(1000)) as shop:
        took = medians(shop, commands, 11)
    yield ratio("`next`, 1,000 rows", took["next"], "`python -c pass`", took["python"], most=8)
    for verb in ("claim --no-worktree", "release"):
        yield ratio(f"`{verb}`, 1,000 rows", took[verb], "`import filelock`", took["filelock"])


def against_backlog_md():
    what = "`next`, 1,000 rows"
    if not backlog_md.install():
        return Figure(what, math.nan, "times Backlog.md", detail="not measured: npm install failed")
    with project_with(backlogs.ordinary(1000)) as shop:
        backlog_md.write_tasks(shop, backlogs.ordinary(1000))
        took = medians(shop, {"ours": NEXT, "theirs": backlog_md.NEXT}, 11)
    return ratio(what, took["ours"], f"Backlog.md {backlog_md.VERSION}", took["theirs"])


def next_in(shop):
    """Return a command that runs `next` in this repository, wherever it is started."""
    return ["sh", "-c", 'cd "$0" && exec looptk next', shop.root]


def peak_memory_of_next(shop):
    return int(shop.sh(sys.executable, "-c", PEAK_MEMORY, *NEXT).stdout)


def large_backlog():
    with (
        project_with(backlogs.ordinary(100_000)) as whole,
        project_with(backlogs.ordinary(50_000)) as half,
        project_with(backlogs.chain(100_000)) as chain,
    ):
        commands = {"whole": NEXT, "reader": READER, "half": next_in(half), "chain": next_in(chain)}
        took = medians(whole, commands, 11)
        peak = peak_memory_of_next(whole)
        half_peak = peak_memory_of_next(half)
        size = (whole.root / CSV).stat().st_size

    what = "`next`, 100,000 rows"
    yield ratio(what, took["whole"], "`list(csv.reader(…))`", took["reader"], most=1.7)
    detail = f"{peak / MEGABYTE:.0f} MB for a file of {size / MEGABYTE:.0f} MB"
    yield Figure(f"{what}: peak memory", peak / size, "times the file", detail=detail)
    yield ratio(f"{what}: time", took["whole"], "that for 50,000", took["half"])
    yield Figure(f"{what}: memory", peak / half_peak, "times that for 50,000")
    yield ratio("`next`, a chain 100,000 deep", took["chain"], "ordinary rows", took["whole"])


def guard():
    with project_with(backlogs.ordinary(1000)) as shop:
        for n in range(20_000):
            shop.write(f"words/part{n // 100}/w{n}.py", b"COUNT = %d\n" % (n % 100))
        shop.commit()
        shop.git("switch", "--quiet", "--create", "loop/W-500")
        shop.write("words/part5/w500.py", "def repeat(text):\n    return text * 500\n")
        shop.git("add", "words/part5/w500.py")
        took = medians(shop, {"python": PYTHON, "guard": ["looptk", "guard"]}, 21)
    what = "`guard` on a coder branch, 20,000 files"
    return ratio(what, took["guard"], "`python -c pass`", took["python"], most=14)


def measure():
    yield from small_backlog()
    yield against_backlog_md()
    yield from large_backlog()
    yield guard()
