"""Starts keepers. Python takes 30 ms to start, so during a run the next keeper is started before it is needed."""

import contextlib
import marshal
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from looptk.process import keeper

KEEPER_OF = "keeper-of-"


class Keeper:
    """A keeper's process, which waits for its command and ends when its lifeline is cut."""

    def __init__(self) -> None:
        self.mark = os.urandom(12).hex()
        with contextlib.ExitStack() as stack:
            self._stdin = stack.enter_context(tempfile.TemporaryFile())
            theirs, ours = os.pipe()
            self._lifeline = stack.enter_context(os.fdopen(ours, "wb", buffering=0))
            try:
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-S", keeper.__file__, str(theirs)],
                    stdin=self._stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs],
                    cwd="/",
                    env=_marked(os.environ, KEEPER_OF + self.mark),
                    start_new_session=True,
                )
            finally:
                os.close(theirs)
            stack.pop_all()

    def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes, linger: bool
    ) -> None:
        self._stdin.write(stdin)
        self._stdin.seek(0)
        orders = marshal.dumps(
            (list(argv), str(cwd), _marked(env, self.mark), linger, [*map(str, sys.path)])
        )
        while orders:
            orders = orders[self._lifeline.write(orders) :]

    def cut_lifeline(self) -> None:
        self._lifeline.close()

    def close(self) -> None:
        with self._stdin, self.process:
            self.cut_lifeline()


def _marked(env: Mapping[str, str], mark: str) -> dict[str, str]:
    return {**env, keeper.MARK: f"{env.get(keeper.MARK, '')} {mark}".strip()}


class Keepers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ahead = False
        self._next: Keeper | None = None

    def take(self) -> Keeper:
        with self._lock:
            ready, self._next = self._next, None
        if ready and ready.process.poll() is None:
            return ready
        if ready:
            ready.close()
        return Keeper()

    def replenish(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            if self._ahead and not self._next:
                self._next = Keeper()

    @contextlib.contextmanager
    def kept_ready(self) -> Iterator[None]:
        self._ahead = True
        try:
            self.replenish()
            yield
        finally:
            with self._lock:
                unused, self._next, self._ahead = self._next, None, False
            if unused:
                unused.close()
