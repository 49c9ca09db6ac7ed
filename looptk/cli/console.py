"""Where a verb's words go: its result to stdout, all else to stderr."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from looptk.errors import LooptkError
from looptk.text import printable

if TYPE_CHECKING:
    from looptk.project.project import Project


class Console:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._warnings: list[str] = []

    def project(self) -> "Project":
        from looptk.commands.opening import open_project

        # Kept, so that a process which is about to exit does not first free its backlog cell by cell.
        self._project = open_project(self.cwd(), self.warn)
        return self._project

    def cwd(self) -> Path:
        try:
            return Path.cwd()
        except FileNotFoundError:
            raise LooptkError(
                "This folder is gone: a task's worktree is removed when it lands. Go back to your project."
            ) from None

    def result(self, facts: Mapping[str, object], text: str) -> None:
        if self.as_json:
            write(
                sys.stdout,
                json.dumps({**facts, **({"warnings": self._warnings} if self._warnings else {})}),
            )
        elif text:
            write(sys.stdout, text)

    def warn(self, text: str) -> None:
        self._warnings = [*self._warnings[-99:], text]
        self.tell(f"warning: {text}")

    def tell(self, text: str) -> None:
        write(sys.stderr, text)

    def failure(self, text: str) -> None:
        self.tell(text)
        self.result({"error": text}, "")


def write(stream: TextIO, text: str, end: str = "\n") -> None:
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(printable(text).encode(encoding, "replace").decode(encoding) + end)
        stream.flush()
    except OSError:
        # The reader has gone (`| head`, a closed terminal), which must not end a run.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
