"""Reads a running command's stdout and stderr."""

import os
import select
import subprocess
import time
from collections.abc import Callable

from looptk.process.logs import Log

_CHUNK = 1 << 16
_LONGEST_LINE = 16 << 20
_A_TRICKLE = 32
_PAUSE = 0.01
"""A runner prints a dot for each test, and is slowed by waking its reader for every one."""


class Streams:
    """Copies both streams to a Log, and hands each line of stdout to `on_line`."""

    def __init__(
        self, process: "subprocess.Popen[bytes]", log: Log, on_line: Callable[[str], None] | None
    ) -> None:
        assert process.stdout and process.stderr
        self._stdout = process.stdout.fileno()
        self._open = [self._stdout, process.stderr.fileno()]
        self._log = log
        self._on_line = on_line
        self._partial_line = bytearray()

    @property
    def are_open(self) -> bool:
        return bool(self._open)

    def read(self, seconds: float) -> bool:
        """Take in what comes within so many seconds, and return whether anything did."""
        ready, _, _ = select.select(self._open, [], [], seconds)
        for stream in ready:
            data = os.read(stream, _CHUNK)
            self._log.write(data)
            if not data:
                self._open.remove(stream)
            if stream == self._stdout and data:
                self._hand_over_lines(data)
            elif stream == self._stdout and self._partial_line:
                self._hand_over_lines(b"\n")  # the end of the stream also ends its last line
            if 0 < len(data) < _A_TRICKLE:
                time.sleep(_PAUSE)
        return bool(ready)

    def _hand_over_lines(self, data: bytes) -> None:
        if not self._on_line:
            return
        *line_ends, rest = data.split(b"\n")
        for line_end in line_ends:
            line = self._partial_line + line_end
            self._on_line(line.decode(errors="replace"))
            self._partial_line.clear()
        if len(self._partial_line) < _LONGEST_LINE:
            self._partial_line += rest
