"""Asks an agent about some work without letting it change anything."""

import contextlib
import dataclasses
from collections.abc import Iterator

from looptk.git.checkouts import Checkout
from looptk.task.task import Task


@contextlib.contextmanager
def scratch_checkout(job: Task, commit: str, pool: str = "reviews") -> Iterator[Checkout]:
    """A checkout of `commit` from which nothing is ever taken. It is not the gate's, whose tools must stay clean."""
    session, config = job.session, job.session.trunk().config
    rooms = dataclasses.replace(
        session.bench, folder=job.project.folder / pool, locks=session.bench.locks / pool
    )
    with rooms.checkout(commit, config, job.supervisor) as checkout:
        checkout.withhold(config.holdout)
        yield checkout
