"""What happened, as JSON lines that are only ever appended. No decision rests on it."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from looptk.project.project import CHORE, Project
from looptk.state import claims
from looptk.text import slug


def append(project: Project, kind: str, **facts: object) -> None:
    line = json.dumps({"time": claims.now(), "kind": kind, **facts}).encode() + b"\n"
    with contextlib.suppress(OSError):
        project.runtime.mkdir(exist_ok=True)
        with (project.runtime / "journal.jsonl").open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" + line if torn else line)


def entries(project: Project) -> Iterator[dict[str, Any]]:
    with (
        contextlib.suppress(FileNotFoundError),
        (project.runtime / "journal.jsonl").open("rb") as file,
    ):
        for line in file:
            with contextlib.suppress(ValueError):
                if isinstance(entry := json.loads(line), dict):
                    yield entry


def last_report(project: Project) -> dict[str, Any] | None:
    report = None
    for entry in entries(project):
        report = entry.get("report", report)
    return report


def logs(project: Project, name: str) -> list[Path]:
    """Where the output for this id is: if it is a row's, and if it is a chore's."""
    return [project.runtime / "logs" / f"{prefix}{slug(name)}.log" for prefix in ("", CHORE)]
