"""Where a verb's words go: its result to stdout, all else to stderr."""

import json
import os
import sys
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from looptk.errors import LooptkError
from looptk.text import printable

if TYPE_CHECKING:
    from looptk.project.project import Project

INTERRUPTED = 130
"""The exit status after Ctrl-C."""

_MOST_WARNINGS = 100


class Console:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._stdout = sys.stdout
        self._warnings = deque[str](maxlen=_MOST_WARNINGS)

    def project(self) -> "Project":
        """Open the project that the command was started in."""
        from looptk.commands.opening import open_project  # late: `--help` needs none of it

        return open_project(self.cwd(), self.warn)

    def cwd(self) -> Path:
        try:
            return Path.cwd()
        except FileNotFoundError:
            raise LooptkError(
                "This folder is gone: a task's worktree is removed when it lands. "
                "Go back to your project."
            ) from None

    def result(self, facts: Mapping[str, object], text: str) -> None:
        """Print the result: `facts` with `--json`, else `text`."""
        if self.as_json:
            if self._warnings:
                facts = {**facts, "warnings": list(self._warnings)}
            write(self._stdout, json.dumps(facts))
        elif text:
            write(self._stdout, text)

    def warn(self, text: str) -> None:
        self._warnings.append(text)
        self.tell(f"warning: {text}")

    def tell(self, text: str) -> None:
        write(sys.stderr, text)

    def ask(self, question: str, default: bool) -> bool:
        """Put a yes-or-no question at the terminal. Without one, the default is the answer."""
        from looptk.cli import interruption

        if not sys.stdin.isatty() or not sys.stderr.isatty():
            return default
        choices = "Y/n" if default else "y/N"
        with interruption.raising():
            write(sys.stderr, f"{question} [{choices}] ", end="")
            first_letter = sys.stdin.readline().strip().lower()[:1]
        return {"y": True, "n": False}.get(first_letter, default)

    def failure(self, facts: Mapping[str, object]) -> None:
        """Print `facts["error"]` on stderr, and with `--json` the whole object on stdout."""
        self.tell(str(facts["error"]))
        self.result(facts, "")


def write(stream: TextIO, text: str, end: str = "\n") -> None:
    """Write text that may hold anything, to a reader that may have gone."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(printable(text).encode(encoding, "replace").decode(encoding) + end)
        stream.flush()
    except OSError:
        # `| head`, or a closed terminal, must not end a run.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
