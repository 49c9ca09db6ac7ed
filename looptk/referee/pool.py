"""Clean checkouts that are kept between uses, since preparing one can take minutes."""

import contextlib
import dataclasses
import itertools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from looptk.config import Config
from looptk.git import lending, trash
from looptk.git.checkouts import Checkout
from looptk.git.lending import Lender
from looptk.git.repository import Repository, git_dir
from looptk.process.supervisor import Supervisor
from looptk.referee import preparation
from looptk.referee.commit_hooks import surroundings
from looptk.state.files import file_lock

GATES = "gates"
REVIEWS = "reviews"
DEPLOYS = "deploys"
OTHER_USES = (REVIEWS, DEPLOYS)


@dataclass(frozen=True)
class CheckoutPool:
    lender: Lender
    folder: Path
    locks: Path

    @property
    def repository(self) -> Repository:
        return self.lender.repository

    @property
    def home(self) -> Path:
        return self.lender.home

    def beside(self, use: str) -> "CheckoutPool":
        """Return a pool for another use, which shares no checkout with this one."""
        lender = dataclasses.replace(self.lender, may_push=use == DEPLOYS)
        return CheckoutPool(lender, self.folder.with_name(use), self.locks / use)

    @contextlib.contextmanager
    def checkout(self, commit: str, config: Config, supervisor: Supervisor) -> Iterator[Checkout]:
        """Lend the first free checkout, holding `commit`, what `setup` made, and nothing else."""
        for number in itertools.count():
            path = self.folder / f"gate-{number}"
            with self._if_free(path) as is_free:
                checkout = self._checkout_at(path) if is_free else None
                if checkout:
                    self._refresh(checkout, commit, config, supervisor)
                    yield checkout
                    return

    def remove_unused(self, since: float) -> None:
        """Delete the checkouts that were last lent before this time."""
        for path in lending.borrowers(self.repository, self.folder):
            with self._if_free(path) as is_free:
                if is_free and (git_dir(path) / "HEAD").stat().st_mtime < since:
                    trash.discard(path, slowly=True)

    @contextlib.contextmanager
    def _if_free(self, path: Path) -> Iterator[bool]:
        """Hold a checkout's lock for the block, and yield True; or yield False if it is in use."""
        lock = file_lock(self.locks / path.name)
        with contextlib.suppress(Timeout):
            lock.acquire(blocking=False)
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def _checkout_at(self, path: Path) -> Checkout | None:
        """Return looptk's checkout at `path`, made if need be; None if something else is there."""
        if lending.borrower_at(self.repository, path):
            checkout = Checkout(path)
            if self.lender.copy_settings(git_dir(path)):
                checkout.ready("")  # `setup` may have made some of those that went
            self.lender.copy_refs(git_dir(path))
            return checkout
        if path.exists() and any(path.iterdir()):
            return None
        return self.lender.create(path)

    def _refresh(
        self, checkout: Checkout, commit: str, config: Config, supervisor: Supervisor
    ) -> None:
        # We hold this checkout's lock, so any lock of git's in it was left by a dead process.
        for stale in git_dir(checkout.path).glob("*.lock"):
            stale.unlink()
        shutil.rmtree(git_dir(checkout.path) / "logs", ignore_errors=True)
        surroundings.forget_branch(checkout)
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
