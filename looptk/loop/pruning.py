"""Deletes what finished tasks have left, so that a daemon's use of the disk is bounded.

Nothing of a task that is open, and nothing in `kept/`, is ever pruned.
"""

import contextlib
import logging
import time
from pathlib import Path

from looptk.config import Keep
from looptk.errors import LooptkError
from looptk.git import spare
from looptk.git.repository import HEADS, Repository
from looptk.project import claims, journal, stashes
from looptk.project.names import BRANCHES, RECORDS, SNAPSHOTS, UNDONE
from looptk.project.project import Project
from looptk.referee.pool import OTHER_USES
from looptk.task.session import pool_of
from looptk.text import slug

_DAY = 86400
_UNUSED_CHECKOUT_DAYS = 7
_logger = logging.getLogger(__name__)


def prune(project: Project) -> None:
    """Apply `keep:`. No task may be under way in a run. A failure waits for the next time."""
    try:
        _prune_tasks(project, project.trunk_config().keep)
        _prune_checkouts(project, since=time.time() - _UNUSED_CHECKOUT_DAYS * _DAY)
        stashes.forget_dropped(project.repository)
        project.repository.scratch.sweep(_DAY)
        journal.rotate_if_large(project.runtime)
    except (LooptkError, OSError) as error:
        _logger.warning("could not prune: %s", error)


def _prune_tasks(project: Project, keep: Keep) -> None:
    repository = project.repository
    with project.lock.held():
        snapshots = _commit_times(repository, SNAPSHOTS)
        last_used = _log_times(project.runtime)
        for key, when in snapshots.items():
            last_used[key] = max(when, last_used.get(key, 0))
        unfinished = _unfinished(project)
        expired = _expired({key: last_used[key] for key in last_used.keys() - unfinished}, keep)

        refs = [SNAPSHOTS + key for key in expired if key in snapshots]
        refs += [UNDONE + name for name in _expired(_commit_times(repository, UNDONE), keep)]
        if refs:
            repository.set_refs(dict.fromkeys(refs))
        for key in expired:
            log = journal.output_file(project.runtime, key)
            lock = project.runtime / "locks" / f"task-{key}"
            for file in (log, log.with_name(f"{log.name}.1"), lock):
                file.unlink(missing_ok=True)
    if refs:
        # As after any commit, git decides by the person's settings whether there is enough to do.
        repository.git("gc", "--auto", "--quiet")


def _unfinished(project: Project) -> set[str]:
    """Return the keys of the tasks that are open, or have a claim, a branch or a record."""
    names = [*project.files.backlog().open, *claims.held(project)]
    keys = set(map(slug, names))
    for ref in project.repository.refs(RECORDS, HEADS + BRANCHES):
        keys.add(ref.removeprefix(RECORDS).removeprefix(HEADS + BRANCHES))
    return keys


def _expired(times: dict[str, float], keep: Keep) -> list[str]:
    newest_first = sorted(times, key=lambda name: -times[name])
    oldest_allowed = time.time() - keep.days * _DAY
    too_old = [name for name in newest_first[: keep.tasks] if times[name] < oldest_allowed]
    return too_old + newest_first[keep.tasks :]


def _commit_times(repository: Repository, prefix: str) -> dict[str, float]:
    listing = repository.git("for-each-ref", "--format=%(committerdate:unix) %(refname)", prefix)
    times = {}
    for line in listing.splitlines():
        when, _, ref = line.partition(" ")
        times[ref.removeprefix(prefix)] = float(when or 0)
    return times


def _log_times(runtime: Path) -> dict[str, float]:
    """Return when each task's log was last written. Those of the gate and of pushes rotate."""
    times = {}
    for file in journal.output_file(runtime, "*").parent.glob("*.log"):
        if file.stem not in (journal.GATE_OUTPUT, journal.PUSH_OUTPUT):
            with contextlib.suppress(FileNotFoundError):
                times[file.stem] = file.stat().st_mtime
    return times


def _prune_checkouts(project: Project, since: float) -> None:
    gates = pool_of(project)
    for pool in (gates, *map(gates.beside, OTHER_USES)):
        pool.remove_unused(since)
    with project.lock.held():
        spare.remove_unused(project.checkouts_folder, since)
