"""The one lock under which state changes. No test or agent ever runs under it."""

import contextlib
import posixpath
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.errors import HomeNotReady
from looptk.git.repository import git_dir, pattern_for
from looptk.project.home import HomeCheckout
from looptk.project.names import PENDING_MOVE
from looptk.state import files

if TYPE_CHECKING:
    from filelock import BaseFileLock


class StateLock:
    def __init__(
        self, file: Path, home: HomeCheckout, requirements: str, recover: Callable[[], None]
    ) -> None:
        """`recover` finishes, or forgets, a move of trunk that was cut short."""
        self._file = file
        self._home = home
        self._repository = home.trunk.repository
        self._claims_folder = posixpath.join(posixpath.dirname(requirements), "claims")
        self._recover = recover

    @cached_property
    def _lock(self) -> "BaseFileLock":
        return files.file_lock(self._file)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock. A thread may take it again while it holds it."""
        with files.holding(self._lock):
            yield

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, with home fit to write to and any landing that was cut short finished."""
        is_outermost = not self._lock.is_locked
        self._home.require_ready()
        with self.held():
            if is_outermost:
                self._prepare_home()
            yield

    def _prepare_home(self) -> None:
        home = self._home.require_ready()  # again: the wait for the lock may have been long
        self._repository.exclude(f"{pattern_for(self._claims_folder)}/", f".*{files.TEMPORARY}")
        self._home.trunk.remember_name()
        if (git_dir(home) / "index.lock").exists() or self._repository.read(PENDING_MOVE):
            self._recover()

    def settle(self) -> None:
        """Before a read: wait for a landing under way, or finish one that was cut short."""
        incoming_files = git_dir(self._home.path) / "looptk-incoming"
        pending_move = self._repository.common / PENDING_MOVE
        if incoming_files.exists() or pending_move.exists():
            with contextlib.suppress(HomeNotReady), self.writing():
                pass
