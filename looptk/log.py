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
from collections.abc import Sequence
from logging.handlers import MemoryHandler, RotatingFileHandler
from pathlib import Path
from typing import Any

from looptk.text import one_line

FILE = "looptk.log"
"""The log's name in the runtime folder."""

_LARGEST_FILE = 4 << 20
_LONGEST_COMMAND = 2000
_FORMAT = "%(asctime)s [%(process)d] %(message)s"
_CREDENTIALS_IN_A_URL = r"(?<=://)[^/\s@]+@"

_package_logger = logging.getLogger("looptk")
_package_logger.addHandler(logging.NullHandler())
_logger = logging.getLogger(__name__)


class _Relay(MemoryHandler):
    """Holds the latest records until there is a file, and then passes each on at once."""

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        del self.buffer[: -self.capacity]


_relay = _Relay(capacity=100, flushLevel=logging.DEBUG)


def start(verbose: bool = False) -> None:
    """Begin to log. With `verbose`, every record also goes to stderr."""
    # A full disk or a read-only repository must not turn each record into a traceback.
    logging.raiseExceptions = False
    _package_logger.setLevel(logging.DEBUG)
    _package_logger.propagate = False
    _package_logger.handlers = [_relay]
    if verbose:
        screen = logging.StreamHandler(sys.stderr)
        screen.setFormatter(logging.Formatter(_FORMAT))
        _package_logger.addHandler(screen)


def write_to(runtime: Path) -> None:
    """Send the log to its file in this runtime folder, with what was held back."""
    if _relay not in _package_logger.handlers or folder() == runtime:
        return
    with contextlib.suppress(OSError):
        runtime.mkdir(exist_ok=True)
    file = RotatingFileHandler(
        runtime / FILE,
        maxBytes=_LARGEST_FILE,
        backupCount=1,
        encoding="utf-8",
        errors="backslashreplace",
        delay=True,
    )
    file.setFormatter(logging.Formatter(_FORMAT))
    earlier = _relay.target
    _relay.setTarget(file)
    _relay.flush()
    if earlier:
        earlier.close()


def folder() -> Path | None:
    """Return the folder that the log is written to, or None while there is none."""
    if isinstance(_relay.target, RotatingFileHandler):
        return Path(_relay.target.baseFilename).parent
    return None


def command(argv: Sequence[str | Path], cwd: Path | None, seconds: float, status: object) -> None:
    """Log one child command. `status` is its exit status, or a few words such as `timeout`."""
    line = shlex.join(os.fspath(word) for word in argv)
    line = re.sub(_CREDENTIALS_IN_A_URL, "***@", line)
    where = one_line(str(cwd or "."))
    _logger.info(
        "%.3f s, status %s: %s (in %s)", seconds, status, one_line(line, _LONGEST_COMMAND), where
    )


def run(argv: Sequence[str | Path], **options: Any) -> subprocess.CompletedProcess[Any]:
    """Call `subprocess.run`, and log the command."""
    began = time.monotonic()
    status: object = "did not finish"
    try:
        done = subprocess.run(argv, **options)
        status = done.returncode
        return done
    finally:
        command(argv, options.get("cwd"), time.monotonic() - began, status)
