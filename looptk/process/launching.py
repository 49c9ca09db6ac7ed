"""Starts the keeper under which a command runs, and hands it that command."""

import contextlib
import marshal
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from looptk.process import keeper

KEEPER_OF = "keeper-of-"
"""A keeper's own mark is this and then the mark of its command."""


class Keeper:
    """A keeper's process, which waits for its command and ends when its lifeline is cut."""

    def __init__(self) -> None:
        self.mark = os.urandom(12).hex()
        with contextlib.ExitStack() as on_failure:
            self._stdin = on_failure.enter_context(tempfile.TemporaryFile())
            theirs, ours = os.pipe()
            self._lifeline = on_failure.enter_context(os.fdopen(ours, "wb", buffering=0))
            try:
                self.process = subprocess.Popen(
                    [sys.executable, "-P", keeper.__file__, str(theirs)],
                    stdin=self._stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs],
                    cwd="/",
                    env=_with_mark(os.environ, KEEPER_OF + self.mark),
                    start_new_session=True,
                )
            finally:
                os.close(theirs)
            on_failure.pop_all()

    def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes, linger: bool
    ) -> None:
        """Have the keeper start its command."""
        self._stdin.write(stdin)
        self._stdin.seek(0)
        unsent = marshal.dumps((list(argv), str(cwd), _with_mark(env, self.mark), linger))
        while unsent:
            written = self._lifeline.write(unsent)
            unsent = unsent[written:]

    def cut_lifeline(self) -> None:
        """Have the keeper end the command and all that it started."""
        self._lifeline.close()

    def close(self) -> None:
        """Cut the lifeline, and wait for the keeper to end."""
        with self._stdin, self.process:
            self.cut_lifeline()


def _with_mark(env: Mapping[str, str], mark: str) -> dict[str, str]:
    inherited = env.get(keeper.MARK, "")
    return {**env, keeper.MARK: f"{inherited} {mark}".strip()}
