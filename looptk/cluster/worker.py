"""Carries out an errand on a Dask worker, in repositories of the worker's own."""

import contextlib
import dataclasses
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
from looptk.git.checkouts import Checkout
from looptk.git.command import git
from looptk.git.repository import Repository
from looptk.process.supervisor import Supervisor
from looptk.project.worktrees import AGENT
from looptk.referee import preparation
from looptk.referee.executor import SuiteExecutor, SuiteRequest
from looptk.state import files

_RECEIVED = "refs/looptk/received"
_LOG_TAIL = 256 << 10


def perform(version: str, key: str, parcel: bytes) -> bytes:
    """Takes a pickled Errand and gives a pickled Outcome and log: Dask would take dataclasses apart."""
    if version != __version__:
        raise LooptkError(f"the worker has looptk {__version__}, and the coordinator {version}")
    worker, client = connection.dask().get_worker(), connection.dask().get_client()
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
        return pickle.dumps((outcome, (files.read(log) or b"")[-_LOG_TAIL:]))


@contextlib.contextmanager
def _cancellation(worker: Any, client: Any, key: str) -> Iterator[threading.Event]:
    """Dask cannot interrupt a task, so the task has to look for itself."""
    cancel, over, asked = threading.Event(), threading.Event(), connection.dask().Event(key, client)

    def wanted() -> bool:
        # The scheduler gives the task up when its coordinator dies.
        task = worker.state.tasks.get(key)
        return bool(task and task.state != "cancelled" and not asked.is_set())

    def watch() -> None:
        try:
            while wanted() and not over.wait(0.2):
                pass
        except Exception:  # with the scheduler out of reach, nobody can take the result
            pass
        cancel.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield cancel
    finally:
        over.set()


def _carry_out(
    errand: Errand, worker: Any, supervisor: Supervisor, report: Callable[[Work], None]
) -> Outcome:
    what = errand.what
    # An agent can write to its repository's settings and hooks, so the gate has another.
    bench = _bench(
        Path(
            worker.local_directory,
            "looptk",
            errand.clone,
            "gate" if isinstance(what, SuiteRequest) else "agents",
        )
    )
    repository = bench.repository
    with bench.worktree_lock():
        if not (repository.common / "HEAD").exists():
            bench.home.mkdir(parents=True, exist_ok=True)
            git(bench.home, "init", "--quiet")
            repository.git("config", "gc.auto", "0")  # most commits here have no ref
        if not all(bundles.has(repository, commit) for commit in commits(what, errand.trunk)):
            if not all(bundles.has(repository, commit) for commit in errand.basis):
                return Lacking(worker.address, tuple(repository.refs(_RECEIVED).values()))
            bundles.unpack(repository, errand.bundle)
            repository.set_refs({_RECEIVED: what.commit})
    if isinstance(what, Attempt):
        return _attempt(what, errand.trunk, bench, supervisor, report)
    return fitness.examine(what, errand.trunk, bench, supervisor)


def _bench(folder: Path) -> SuiteExecutor:
    folder = folder.resolve()
    home, locks = folder / "home", folder / "locks"
    repository = Repository(home / ".git", home)
    return SuiteExecutor(
        repository,
        home,
        folder / "checkouts",
        locks,
        lambda: files.holding(files.file_lock(locks / "git")),
    )


def _attempt(
    what: Attempt,
    trunk: str,
    bench: SuiteExecutor,
    supervisor: Supervisor,
    report: Callable[[Work], None],
) -> Attempted:
    if what.brief.read_only:
        bench = dataclasses.replace(
            bench, folder=bench.folder / "reviews", locks=bench.locks / "reviews"
        )
    objects, config = bench.repository.objects, what.config
    with bench.checkout(what.commit, config, supervisor) as checkout:
        checkout.withhold(config.holdout)
        trees = [objects.tree(what.commit)]

        def changed() -> bool:
            with contextlib.suppress(LooptkError, OSError):  # files come and go under git's hands
                if (tree := checkout.snapshot(preparation.caches(config))) != trees[0]:
                    if not what.brief.read_only:
                        report(_work(what, bench.repository, checkout, tree))
                    trees[0] = tree
                    return True
            return False

        env = preparation.environment(config, checkout.path, bench.home) | what.env
        site = agents.Site(checkout.path, env, supervisor, what.sandbox, changed)
        fitness.require_agent(what.agent, site, lambda path: bool(objects.entry(trunk, path)))
        result = agents.attempt(what.agent, what.brief, site)
        if what.brief.read_only:
            return Attempted(result)
        return Attempted(
            result,
            _work(what, bench.repository, checkout, checkout.snapshot(preparation.caches(config))),
        )


def _work(what: Attempt, repository: Repository, checkout: Checkout, tree: str) -> Work:
    commit = checkout.head() or what.commit
    if tree != repository.objects.tree(commit):
        commit = repository.objects.draft(tree, [commit], f"Work on {what.brief.task}\n", AGENT)
    return Work(commit, bundles.pack(repository, [commit], [what.commit]))
