"""looptk's own log, which has each child command with its time and its status.

Modules write to `logging.getLogger(__name__)`. A door calls `start` once, and `write_to` as soon as
it knows the repository; what was logged in between is held back until then.
"""

import contextlib
import logging
import os
import re
import shlex
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from looptk.text import one_line

FILE = "looptk.log"
"""The log's name in the runtime folder."""

_LARGEST_FILE = 4 << 20
_MOST_HELD_BACK = 100
_LONGEST_COMMAND = 2000
_FORMAT = "%(asctime)s [%(process)d] %(message)s"
_CREDENTIALS_IN_A_URL = r"(?<=://)[^/\s@]+@"

_package_logger = logging.getLogger("looptk")
_package_logger.addHandler(logging.NullHandler())
_logger = logging.getLogger(__name__)


class _SharedFile(logging.Handler):
    """Appends to a file that several looptk processes write at once.

    It is opened for each record, so that a daemon follows when another process starts a new one.
    `RotatingFileHandler` would go on writing to the old.
    """

    def __init__(self) -> None:
        super().__init__()
        self.folder: Path | None = None
        self._unwritten = deque[str](maxlen=_MOST_HELD_BACK)

    def emit(self, record: logging.LogRecord) -> None:
        self._unwritten.append(self.format(record) + "\n")
        if self.folder:
            # A full disk or a read-only repository costs the log, and stops nothing.
            with contextlib.suppress(OSError):
                self._write(self.folder / FILE)

    def _write(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write("".join(self._unwritten))
            size = file.tell()
        self._unwritten.clear()
        if size > _LARGEST_FILE:
            path.replace(f"{path}.1")


_file = _SharedFile()
_file.setFormatter(logging.Formatter(_FORMAT))


def start(verbose: bool = False) -> None:
    """Begin to log. With `verbose`, every record also goes to stderr."""
    logging.raiseExceptions = False  # stderr may have been closed
    _package_logger.setLevel(logging.DEBUG)
    _package_logger.propagate = False
    _package_logger.handlers = [_file]
    if verbose:
        screen = logging.StreamHandler(sys.stderr)
        screen.setFormatter(logging.Formatter(_FORMAT))
        _package_logger.addHandler(screen)


def write_to(runtime: Path | None) -> None:
    """From the next record on, write to the file in this runtime folder, or to none."""
    _file.folder = runtime


def folder() -> Path | None:
    """Return the folder that the log is written to, or None while there is none."""
    return _file.folder


def own_command(words: Sequence[str]) -> str:
    """Return looptk's arguments as they may be kept. An agent's might quote a secret."""
    if os.environ.get("LOOPTK_ROLE"):
        return f"{shlex.join(words[:1])} (by an agent)"
    return one_line(shlex.join(words), _LONGEST_COMMAND)


def command(argv: Sequence[str | Path], cwd: Path | None, seconds: float, status: object) -> None:
    """Log one child command. `status` is its exit status, or a few words such as `timeout`."""
    line = shlex.join(os.fspath(word) for word in argv)
    line = re.sub(_CREDENTIALS_IN_A_URL, "***@", line)
    where = one_line(str(cwd or "."))
    _logger.info(
        "%.3f s, status %s: %s (in %s)", seconds, status, one_line(line, _LONGEST_COMMAND), where
    )


def run(
    argv: Sequence[str | Path], shown: Sequence[str | Path] = (), **options: Any
) -> subprocess.CompletedProcess[Any]:
    """Call `subprocess.run`, and log the command, or `shown` in its place."""
    began = time.monotonic()
    status: object = "did not finish"
    try:
        done = subprocess.run(argv, **options)
        status = done.returncode
        return done
    finally:
        command(shown or argv, options.get("cwd"), time.monotonic() - began, status)
