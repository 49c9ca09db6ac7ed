"""Carries out an errand on a Dask worker, in repositories of the worker's own."""

import contextlib
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from looptk import __version__
from looptk.agents import attempt as agents
from looptk.cluster import connection, fitness
from looptk.cluster.errands import (
    Attempt,
    Attempted,
    Errand,
    Lacking,
    Outcome,
    Unfit,
    Work,
    commits,
)
from looptk.errors import Cancelled, LooptkError, explained
from looptk.git import bundles
from looptk.git.command import git
from looptk.git.lending import Lender, apart_from_global_settings
from looptk.git.repository import Repository
from looptk.process.supervisor import Supervisor
from looptk.project.names import AGENT, REFS
from looptk.referee import preparation
from looptk.referee.executor import SuiteExecutor
from looptk.referee.pool import REVIEWS, CheckoutPool
from looptk.state import files

_RECEIVED = f"{REFS}received"
_NO_BRANCH = "trunk"
"""A worker is sent commits alone, so its checkouts are lent no branch."""
_LOG_TAIL = 256 << 10


def perform(version: str, key: str, parcel: bytes) -> bytes:
    """Carry out a pickled Errand, and return its pickled Outcome and output.

    They are pickled by hand because Dask would take dataclasses apart.
    """
    if version != __version__:
        raise LooptkError(f"the worker has looptk {__version__}, and the coordinator {version}")
    worker = connection.dask().get_worker()
    client = connection.dask().get_client()
    with (
        _cancellation(worker, client, key) as cancel,
        tempfile.TemporaryDirectory(prefix="looptk-log-") as scratch,
    ):
        log = Path(scratch, "log")

        def report(work: Work) -> None:
            # The scheduler forgets a task's metadata with the task.
            with contextlib.suppress(Exception):  # the attempt's end brings the same work
                if not cancel.is_set():
                    client.set_metadata([key], {"commit": work.commit, "work": pickle.dumps(work)})

        try:
            outcome = _carry_out(pickle.loads(parcel), worker, Supervisor(cancel, log), report)
        except (LooptkError, OSError, Cancelled) as error:
            outcome = Cancelled() if cancel.is_set() else Unfit(str(worker.name), explained(error))
        output = files.read(log) or b""
        return pickle.dumps((outcome, output[-_LOG_TAIL:]))


@contextlib.contextmanager
def _cancellation(worker: Any, client: Any, key: str) -> Iterator[threading.Event]:
    """Yield an event that is set once the errand is unwanted. Dask cannot interrupt a task."""
    cancel = threading.Event()
    finished = threading.Event()
    recalled = connection.dask().Event(key, client)

    def is_wanted() -> bool:
        # The scheduler gives the task up when its coordinator dies.
        task = worker.state.tasks.get(key)
        return task is not None and task.state != "cancelled" and not recalled.is_set()

    def watch() -> None:
        # With the scheduler out of reach, nobody can take the result.
        with contextlib.suppress(Exception):
            while is_wanted() and not finished.wait(0.2):
                pass
        cancel.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield cancel
    finally:
        finished.set()


def _carry_out(
    errand: Errand, worker: Any, supervisor: Supervisor, report: Callable[[Work], None]
) -> Outcome:
    what = errand.what
    # An agent can write to its repository's settings and hooks, so the gate has another.
    purpose = "agents" if isinstance(what, Attempt) else "gate"
    pool = _pool_in(Path(worker.local_directory, "looptk", errand.clone, purpose).resolve())
    if not _receive(errand, pool):
        return Lacking(worker.address, tuple(pool.repository.refs(_RECEIVED).values()))
    if isinstance(what, Attempt):
        return _attempt(what, errand.trunk, pool, supervisor, report)
    return fitness.execute(what, errand.trunk, SuiteExecutor(pool), supervisor)


def _pool_in(folder: Path) -> CheckoutPool:
    home = folder / "home"
    lender = Lender(Repository(home / ".git", home), _NO_BRANCH, home)
    return CheckoutPool(lender, folder / "checkouts", folder / "locks")


def _receive(errand: Errand, pool: CheckoutPool) -> bool:
    """Store the errand's commits. Returns False if its bundle rests on one that is not here."""
    repository = pool.repository
    with files.holding(files.file_lock(pool.locks / "git")):
        if not (repository.common / "HEAD").exists():
            pool.home.mkdir(parents=True, exist_ok=True)
            git(pool.home, "init", "--quiet")
            repository.git("config", "gc.auto", "0")  # most commits here have no ref
        if all(bundles.has(repository, commit) for commit in commits(errand.what, errand.trunk)):
            return True
        if not all(bundles.has(repository, commit) for commit in errand.basis):
            return False
        bundles.unpack(repository, errand.bundle)
        repository.git("update-ref", _RECEIVED, errand.what.commit)
        return True


def _attempt(
    what: Attempt,
    trunk: str,
    pool: CheckoutPool,
    supervisor: Supervisor,
    report: Callable[[Work], None],
) -> Attempted:
    may_write = not what.brief.read_only
    if not may_write:
        pool = pool.beside(REVIEWS)
    objects = pool.repository.objects
    caches = preparation.caches(what.config)
    with pool.checkout(what.commit, what.config, supervisor) as checkout:
        checkout.withhold(what.config.holdout)
        last_tree = objects.tree(what.commit)

        def snapshot() -> str:
            return checkout.snapshot(pool.repository, what.commit, caches).tree

        def changed() -> bool:
            nonlocal last_tree
            with contextlib.suppress(LooptkError, OSError):  # files come and go under git's hands
                tree = snapshot()
                if tree != last_tree:
                    if may_write:
                        report(_work(what, pool.repository, tree))
                    last_tree = tree
                    return True
            return False

        env = preparation.environment(what.config, checkout.path, pool.home) | what.env
        env |= apart_from_global_settings(checkout.path)
        site = agents.Site(checkout.path, env, supervisor, what.sandbox, changed)
        fitness.require_agent(what.agent, site, lambda path: bool(objects.entry(trunk, path)))
        result = agents.attempt(what.agent, what.brief, site)
        if not may_write:
            return Attempted(result)
        return Attempted(result, _work(what, pool.repository, snapshot()))


def _work(what: Attempt, repository: Repository, tree: str) -> Work:
    """Return `tree` as a commit on the one that was sent, bundled for the coordinator."""
    commit = what.commit
    if tree != repository.objects.tree(commit):
        commit = repository.objects.draft(tree, [commit], f"Work on {what.brief.task}\n", AGENT)
    return Work(commit, bundles.pack(repository, [commit], [what.commit]))
