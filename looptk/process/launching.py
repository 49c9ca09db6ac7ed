"""Starts the reaper under which a command runs, and hands it that command."""

import contextlib
import marshal
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping

from looptk.process import reaper
from looptk.process.command import Command

REAPER_OF = "keeper-of-"
"""Starts a reaper's own mark. The spelling is the first release's, whose reapers are found too."""


class Reaper:
    """A reaper's process, which waits for its command and ends when its lifeline is cut."""

    def __init__(self) -> None:
        self.mark = os.urandom(12).hex()
        with contextlib.ExitStack() as on_failure:
            self._stdin = on_failure.enter_context(tempfile.TemporaryFile())
            theirs, ours = os.pipe()
            self._lifeline = on_failure.enter_context(os.fdopen(ours, "wb", buffering=0))
            try:
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-S", reaper.__file__, str(theirs)],
                    stdin=self._stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs],
                    cwd="/",
                    env=_with_mark(os.environ, REAPER_OF + self.mark),
                    start_new_session=True,
                )
            finally:
                os.close(theirs)
            on_failure.pop_all()

    def start(self, command: Command) -> None:
        """Have the reaper start its command."""
        self._stdin.write(command.stdin)
        self._stdin.seek(0)
        env = _with_mark(command.env, self.mark)
        orders = (list(command.argv), str(command.cwd), env, command.linger, command.winds_down)
        unsent = marshal.dumps(orders)
        while unsent:
            written = self._lifeline.write(unsent)
            unsent = unsent[written:]

    def cut_lifeline(self) -> None:
        """Have the reaper end the command and all that it started."""
        self._lifeline.close()

    def close(self) -> None:
        """Cut the lifeline, and wait for the reaper to end."""
        with self._stdin, self.process:
            self.cut_lifeline()


def _with_mark(env: Mapping[str, str], mark: str) -> dict[str, str]:
    inherited = env.get(reaper.MARK, "")
    return {**env, reaper.MARK: f"{inherited} {mark}".strip()}
