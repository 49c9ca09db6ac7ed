"""Clean checkouts that are kept between uses, since preparing one can take minutes."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from looptk.config import Config
from looptk.git import checkouts
from looptk.git.checkouts import Checkout
from looptk.git.repository import Repository, git_dir
from looptk.process.supervisor import Supervisor
from looptk.referee import preparation
from looptk.state.files import file_lock


@dataclass(frozen=True)
class CheckoutPool:
    repository: Repository
    home: Path
    folder: Path
    locks: Path
    worktree_lock: Callable[[], AbstractContextManager[object]]
    """Held while a worktree is added or removed, which git cannot do concurrently."""

    def beside(self, name: str) -> "CheckoutPool":
        """Return a pool for another use, which shares no checkout with this one."""
        return dataclasses.replace(
            self, folder=self.folder.with_name(name), locks=self.locks / name
        )

    @contextlib.contextmanager
    def checkout(self, commit: str, config: Config, supervisor: Supervisor) -> Iterator[Checkout]:
        """Lend the first free checkout, holding `commit`, what `setup` made, and nothing else."""
        for number in itertools.count():
            lock = file_lock(self.locks / f"gate-{number}")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                checkout = self._checkout_at(self.folder / f"gate-{number}", commit)
                if checkout:
                    self._refresh(checkout, commit, config, supervisor)
                    yield checkout
                    return
            finally:
                lock.release()

    def _checkout_at(self, path: Path, commit: str) -> Checkout | None:
        """Return looptk's checkout at `path`, made if need be; None if something else is there."""
        record = git_dir(path)
        is_registered = record.parent == self.repository.common / "worktrees"
        if is_registered and (record / "HEAD").exists() and not (record / "locked").exists():
            existing = Checkout(path)
            return None if existing.preparation is None else existing
        with self.worktree_lock():
            for known in self.repository.worktrees():
                if known.path == path and (checkouts.is_half_made(known) or not path.exists()):
                    checkouts.remove(self.repository, known)
            if path.exists() and any(path.iterdir()):
                return None
            checkout = Checkout.add(self.repository, path, commit, None)
            checkout.ready("")
            return checkout

    def _refresh(
        self, checkout: Checkout, commit: str, config: Config, supervisor: Supervisor
    ) -> None:
        # We hold this checkout's lock, so any lock of git's in it was left by a dead process.
        for stale in git_dir(checkout.path).glob("*.lock"):
            stale.unlink()
        recipe = preparation.recipe(config, self.repository.objects, commit)
        is_prepared = checkout.preparation == recipe
        checkout.switch(commit, withheld=True)
        checkout.clean(keep=preparation.caches(config), furniture=is_prepared)
        if is_prepared:
            preparation.copy_in(checkout.path, config, self.home)
        else:
            checkout.ready("")
            preparation.prepare(checkout, config, self.home, supervisor)
            checkout.ready(recipe)
