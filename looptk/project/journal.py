"""What happened, as JSON lines that are only ever appended. No decision rests on it."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from looptk.project.names import SIDE_TASK
from looptk.state import claims
from looptk.text import slug

FILE = "journal.jsonl"
# The keys under which output that is no one task's is kept.
GATE_OUTPUT = "_gate"
PUSH_OUTPUT = "_push"
_PREVIOUS = f"{FILE}.1"
_LARGEST = 16 << 20


def append(runtime: Path, kind: str, **facts: object) -> None:
    line = json.dumps({"time": claims.now(), "kind": kind, **facts}) + "\n"
    with contextlib.suppress(OSError):
        runtime.mkdir(exist_ok=True)
        with (runtime / FILE).open("a+b", buffering=0) as file:
            if _ends_in_a_torn_line(file):
                line = "\n" + line
            file.write(line.encode())


def _ends_in_a_torn_line(file: BinaryIO) -> bool:
    size = file.seek(0, os.SEEK_END)
    return size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"


def rotate_if_large(runtime: Path) -> None:
    """Start a new file. The one before is still read, and any earlier one is dropped."""
    file = runtime / FILE
    if file.exists() and file.stat().st_size > _LARGEST:
        file.replace(runtime / _PREVIOUS)


def entries(runtime: Path) -> Iterator[dict[str, Any]]:
    """Yield each entry that can be read, oldest first."""
    for name in (_PREVIOUS, FILE):
        yield from _entries_in(runtime / name)


def _entries_in(path: Path) -> Iterator[dict[str, Any]]:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            try:
                entry = json.loads(line)
            except ValueError:
                continue
            if isinstance(entry, dict):
                yield entry


def output_file(runtime: Path, key: str) -> Path:
    """Return the file that keeps what a task's agents and commands print."""
    return runtime / "logs" / f"{key}.log"


def output_of(runtime: Path, name: str) -> Path:
    """Return the output file for an id, whether that is a row's or a side task's."""
    rows = output_file(runtime, slug(name))
    side_tasks = output_file(runtime, SIDE_TASK + slug(name))
    if side_tasks.exists() and not rows.exists():
        return side_tasks
    return rows
