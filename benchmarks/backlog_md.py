"""Backlog.md, another task tracker that keeps its state in the repository, as a yardstick."""

import shutil
import subprocess
from pathlib import Path

VERSION = "1.52.0"
PREFIX = Path(__file__).parent.parent / ".tools" / f"backlog.md-{VERSION}"
PROGRAM = PREFIX / "node_modules/.bin/backlog"
NEXT = [PROGRAM, "task", "list", "--ready", "--sort", "priority", "--limit", "1", "--plain"]
PRIORITIES = ("high", "medium", "low")
CONFIG = """\
project_name: "words"
statuses: ["To Do", "In Progress", "Done"]
remote_operations: false
check_active_branches: false
"""
TASK = """\
---
id: TASK-{number}
title: {title}
status: {status}
created_date: '2026-01-15'
priority: {priority}
dependencies: [{dependencies}]
---

{notes}
"""


def install():
    """Install it under .tools if need be, and return whether it is there."""
    if not PROGRAM.exists() and shutil.which("npm"):
        package = f"backlog.md@{VERSION}"
        command = ["npm", "install", "--ignore-scripts", "--prefix", PREFIX, package]
        subprocess.run(command, capture_output=True)
    return PROGRAM.exists()


def write_tasks(shop, rows):
    """Write the rows as its tasks, and check that it finds a ready one."""
    shop.write("backlog/config.yml", CONFIG)
    for row in rows:
        number = task_number(row["req_id"])
        needs = [f"TASK-{task_number(name)}" for name in row["dependencies"].split("|") if name]
        text = TASK.format(
            number=number,
            title=row["requirement_text"],
            status="Done" if row["status"] == "COMPLETE" else "To Do",
            priority=PRIORITIES[number % len(PRIORITIES)],
            dependencies=", ".join(needs),
            notes=row["notes"],
        )
        shop.write(f"backlog/tasks/task-{number} - w{number}.md", text)
    answer = shop.sh(*NEXT)
    assert "TASK-" in answer.stdout, answer.stdout + answer.stderr


def task_number(row_id):
    """Return Backlog.md's number for a row: it counts from 1."""
    return int(row_id.removeprefix("W-")) + 1
