"""The short commands, each as a whole process, against a yardstick timed in the same run."""

import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.rig import CSV, Figure, medians, task, workshop
from looptk.state.requirements import COLUMNS

BACKLOG_MD = "1.52.0"
TOOLS = Path(__file__).parent.parent / ".tools"
PYTHON = [sys.executable, "-c", "pass"]
NEXT = ["looptk", "next"]
READER = [sys.executable, "-c", f"import csv; list(csv.reader(open({CSV!r}, newline='')))"]
# A child's peak starts from its parent's, so a small process must stand between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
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


def rows(count):
    """Ten milestones, the first three done; every third row has dependencies."""
    for n in range(count):
        done = n < count * 0.3
        yield task(
            n,
            subcategory="Repetition",
            requirement_text=f"The w{n} module shall repeat a text {n} times, and keep its case, spacing and accents",
            target_value="Every example in the brief passes",
            validation_method="Unit Test",
            status="COMPLETE" if done else "MISSING",
            priority=("P0", "HIGH", "MEDIUM", "LOW")[n % 4],
            phase=str(1 + n * 10 // count),
            notes='Asked for by the puzzle editors; see "repeats" in the design notes'
            if n % 2
            else "",
            effort_weeks=("0.5", "1", "2", "1.5", "3")[n % 5],
            dependencies=f"W-{n - 1}|W-{n // 2}" if n > 2 and n % 3 == 0 else "",
            completed_date="2026-01-15" if done else "",
            requirement_file=f"docs/requirements/WORDS/W-{n}.md",
        )


def spreadsheet(records):
    out = io.StringIO()
    writer = csv.DictWriter(out, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue().encode()


def ratio(what, seconds, yardstick, name, most):
    return Figure(
        what,
        seconds / yardstick,
        f"times {name}",
        most,
        f"{seconds:.3f} s against {yardstick:.3f} s",
    )


def backlog_md(shop):
    """Its command for the next ready task, on the same rows; None if it cannot be installed."""
    prefix = TOOLS / f"backlog.md-{BACKLOG_MD}"
    program = prefix / "node_modules/.bin/backlog"
    if not program.exists() and shutil.which("npm"):
        install = [
            "npm",
            "install",
            "--ignore-scripts",
            "--prefix",
            prefix,
            f"backlog.md@{BACKLOG_MD}",
        ]
        subprocess.run(install, capture_output=True)
    if not program.exists():
        return None
    statuses = 'statuses: ["To Do", "In Progress", "Done"]'
    offline = "remote_operations: false\ncheck_active_branches: false"
    shop.write("backlog/config.yml", f'project_name: "words"\n{statuses}\n{offline}\n')
    for n, row in enumerate(rows(1000), 1):
        needs = ", ".join(
            f"TASK-{int(name[2:]) + 1}" for name in row["dependencies"].split("|") if name
        )
        shop.write(
            f"backlog/tasks/task-{n} - w{n}.md",
            f"---\nid: TASK-{n}\ntitle: {row['requirement_text']}\n"
            f"status: {'Done' if row['status'] == 'COMPLETE' else 'To Do'}\ncreated_date: '2026-01-15'\n"
            f"priority: {('high', 'medium', 'low')[n % 3]}\ndependencies: [{needs}]\n---\n\n{row['notes']}\n",
        )
    command = [program, "task", "list", "--ready", "--sort", "priority", "--limit", "1", "--plain"]
    answer = shop.sh(*command)
    assert "TASK-" in answer.stdout, answer.stdout + answer.stderr
    return command


def small(shop):
    shop.write(CSV, spreadsheet(rows(1000)))
    commands = {
        "python": PYTHON,
        "next": NEXT,
        "filelock": [sys.executable, "-c", "import filelock"],
        "claim --no-worktree": ["looptk", "claim", "--no-worktree"],
        "release": ["looptk", "release"],
    }
    took = medians(shop, commands, 11)
    yield ratio("`next`, 1,000 rows", took["next"], took["python"], "`python -c pass`", 7)
    for verb in ("claim --no-worktree", "release"):
        yield ratio(f"`{verb}`, 1,000 rows", took[verb], took["filelock"], "`import filelock`", 2)
    if rival := backlog_md(shop):
        took = medians(shop, {"next": NEXT, "rival": rival}, 11)
        yield ratio(
            "`next`, 1,000 rows", took["next"], took["rival"], f"Backlog.md {BACKLOG_MD}", 0.125
        )
    else:
        yield Figure(
            "`next`, 1,000 rows",
            float("nan"),
            "times Backlog.md",
            0.125,
            "not measured: npm install failed",
        )


def large(shop):
    with workshop() as other:
        other.write(".looptk.yaml", SETTINGS)
        other.commit()
        other.write(CSV, spreadsheet(rows(50_000)))
        shop.write(CSV, spreadsheet(rows(100_000)))
        elsewhere = ["sh", "-c", 'cd "$0" && exec looptk next', other.root]
        whole, reader, half = medians(
            shop, {"next": NEXT, "reader": READER, "half": elsewhere}, 11
        ).values()
        peak, half_peak = (
            int(each.sh(sys.executable, "-c", PEAK, *NEXT).stdout) for each in (shop, other)
        )
    size = (shop.root / CSV).stat().st_size
    yield ratio("`next`, 100,000 rows", whole, reader, "`list(csv.reader(…))`", 1.25)
    detail = f"{peak / 2**20:.0f} MB for a file of {size / 2**20:.0f} MB"
    yield Figure("`next`, 100,000 rows: peak memory", peak / size, "times the file", 10, detail)
    yield ratio("`next`, 100,000 rows: time", whole, half, "that for 50,000", None)
    yield Figure("`next`, 100,000 rows: memory", peak / half_peak, "times that for 50,000")
    # Each row waits for the one below it, so the search for cycles goes the whole depth and only the last is ready.
    chain = (task(n, dependencies=f"W-{n + 1}" if n < 99_999 else "") for n in range(100_000))
    shop.write(CSV, spreadsheet(chain))
    deep = medians(shop, {"next": NEXT}, 3)["next"]
    yield ratio("`next`, a chain 100,000 deep", deep, whole, "ordinary rows", None)


def guard(shop):
    shop.write(CSV, spreadsheet(rows(1000)))
    for n in range(20_000):
        shop.write(f"words/part{n // 100}/w{n}.py", b"COUNT = %d\n" % (n % 100))
    shop.commit()
    shop.git("switch", "--quiet", "--create", "loop/W-500")
    shop.write("words/part5/w500.py", "def repeat(text):\n    return text * 500\n")
    shop.git("add", "words/part5/w500.py")
    took = medians(shop, {"python": PYTHON, "guard": ["looptk", "guard"]}, 21)
    yield ratio(
        "`guard` on a coder branch, 20,000 files",
        took["guard"],
        took["python"],
        "`python -c pass`",
        10,
    )


def measure():
    for part in (small, large, guard):
        with workshop() as shop:
            shop.write(".looptk.yaml", SETTINGS)
            shop.commit()
            yield from part(shop)
