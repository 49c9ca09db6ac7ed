"""Where an agent works for a task: its environment, its sandbox, and snapshots of its work."""

import contextlib
import posixpath
from collections.abc import Callable

from looptk.agents.attempt import Site
from looptk.agents.protocol import Brief
from looptk.agents.sandbox import Sandbox
from looptk.errors import LooptkError
from looptk.git.checkouts import Checkout
from looptk.git.lending import apart_from_global_settings
from looptk.process.supervisor import Supervisor
from looptk.referee import preparation
from looptk.referee.protection.policy import Response
from looptk.task.task import Task
from looptk.trunk import bypass
from looptk.trunk.view import Trunk


def site_for(task: Task, brief: Brief, checkout: Checkout, supervisor: Supervisor) -> Site:
    trunk = task.trunk()
    env = preparation.environment(trunk.config, checkout.path, task.project.home.path)
    env["LOOPTK_LANE"] = str(task.lane)
    env |= bypass.committer(task.key)
    env |= apart_from_global_settings(checkout.path)
    sandbox = _sandbox(trunk, brief)
    if not task.worktree.is_in(checkout):
        return Site(checkout.path, env, supervisor, sandbox, _watcher(task, brief, checkout))
    return Site(checkout.path, env, supervisor, sandbox, _snapshotter(task, checkout))


def _sandbox(trunk: Trunk, brief: Brief) -> Sandbox | None:
    if not trunk.config.sandbox:
        return None
    if brief.read_only:
        return Sandbox(["."])
    if brief.stage == "code":
        return Sandbox(_closed_paths(trunk))
    return Sandbox([])


def _closed_paths(trunk: Trunk) -> list[str]:
    """Return the protected files. A folder stands for all of its own if none of them is open."""
    closed = []
    folders_with_open_files = {""}
    for path, _ in trunk.objects.files(trunk.commit):
        rule = trunk.policy.rule_for(path)
        if rule and rule.response is not Response.SET_ASIDE:
            closed.append(path)
            continue
        folder = posixpath.dirname(path)
        while folder not in folders_with_open_files:
            folders_with_open_files.add(folder)
            folder = posixpath.dirname(folder)

    def widest(path: str) -> str:
        folder = posixpath.dirname(path)
        if folder in folders_with_open_files or not trunk.policy.rule_for(f"{folder}/new"):
            return path
        return widest(folder)

    return sorted(set(map(widest, closed)))


def _watcher(task: Task, brief: Brief, checkout: Checkout) -> Callable[[], bool]:
    """Return a function that says whether files have changed, in a checkout that is only lent."""
    if brief.read_only:
        return lambda: False
    last_tree = ""

    def changed() -> bool:
        nonlocal last_tree
        before = last_tree
        with contextlib.suppress(LooptkError, OSError):  # files come and go under git's hands
            last_tree = checkout.snapshot(task.project.repository, task.project.trunk.tip()).tree
        return last_tree != before

    return changed


def _snapshotter(task: Task, checkout: Checkout) -> Callable[[], bool]:
    """Return a function that keeps the work so far, and says whether it has changed.

    So not even the agent's own `git reset` loses its work.
    """
    last_tree = task.objects.tree(task.refs.tip() or task.project.trunk.tip())

    def changed() -> bool:
        nonlocal last_tree
        with contextlib.suppress(LooptkError, OSError):  # files come and go under git's hands
            work = task.worktree.work_in(checkout)
            if task.objects.tree(work) != last_tree:
                last_tree = task.objects.tree(work)
                task.refs.keep(work)
                return True
        return False

    return changed
