"""A task's branch and worktree, from the first checkout to the last snapshot."""

import contextlib
import dataclasses
import itertools
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from looptk.errors import LooptkError
from looptk.git import checkouts, spare
from looptk.git.checkouts import Checkout
from looptk.git.repository import HEADS, Worktree, git_dir
from looptk.process.supervisor import Supervisor
from looptk.project import records
from looptk.project.names import AGENT, BRANCHES, SNAPSHOTS
from looptk.project.project import Project
from looptk.referee import preparation
from looptk.state import files


class TaskWorktree:
    def __init__(
        self, project: Project, key: str, require_held: Callable[[], None] = lambda: None
    ) -> None:
        """`require_held` is called before anything is changed in the worktree."""
        self.key = key
        """The task's id, spelled for a path or a ref."""
        self.branch = BRANCHES + key
        self._project = project
        self._repository = project.repository
        self._objects = project.repository.objects
        self._require_held = require_held

    def tip(self) -> str | None:
        """Return the branch's commit; None if there is no branch."""
        return self._objects.ref(HEADS + self.branch)

    def registered(self) -> Worktree | None:
        """Return git's record of the worktree. An agent may have left it on another branch."""
        reconnect(self._project)
        known = self._repository.worktrees()
        for tree in known:
            if tree.branch == self.branch:
                return tree
        usual_path = self._project.checkouts_folder / "tasks" / self.key
        for tree in known:
            if tree.path == usual_path and (checkouts.is_half_made(tree) or _is_ours(tree)):
                return tree
        return None

    def checkout(self) -> Checkout | None:
        """Return the worktree, if it is there and whole."""
        found = self.registered()
        if found and found.present and not checkouts.is_half_made(found):
            return Checkout(found.path)
        return None

    def is_a_persons(self) -> bool:
        """Return whether the branch is checked out in a worktree that looptk did not make."""
        checkout = self.checkout()
        return checkout is not None and checkout.preparation is None

    def has_work_in_submodules(self) -> bool:
        checkout = self.checkout()
        return checkout is not None and checkout.has_work_in_submodules()

    def open(self, supervisor: Supervisor) -> Checkout:
        """Return the worktree, made and prepared if it is not there."""
        self._require_held()
        own_lock = files.file_lock(self._project.runtime / "locks" / f"task-{self.key}")
        with files.holding(own_lock):
            return self.checkout() or self._make(supervisor)

    def _make(self, supervisor: Supervisor) -> Checkout:
        project = self._project
        with project.lock.held():
            broken = self.registered()
            if broken:
                checkouts.remove(self._repository, broken)
            start = self.tip() or self._create_branch()
            checkout = Checkout.add(self._repository, self._free_path(), start, self.branch)
            has_used_files = spare.move_into(checkout.path)
        try:
            config = project.trunk_config()
            checkout.switch(start, self.branch, withheld=True)
            if has_used_files:
                checkout.clean(keep=(), furniture=False)
            checkout.withhold(config.holdout)
            preparation.prepare(checkout, config, project.home.path, supervisor)
        except BaseException:
            with contextlib.suppress(LooptkError, OSError):
                self.close()
            raise
        checkout.ready(self.key)
        return checkout

    def _create_branch(self) -> str:
        """Make the branch at trunk's tip, and return that commit."""
        if self._objects.ref(HEADS + BRANCHES.rstrip("/")):
            raise LooptkError(
                f"A branch named loop keeps git from making {self.branch}. "
                "Rename it: git branch -m loop NAME"
            )
        start = self._project.trunk.tip()
        record = dataclasses.replace(records.load(self._repository, self.key), made_branch=True)
        record_ref = records.as_ref(self._repository, self.key, record)
        self._repository.set_refs({**record_ref, HEADS + self.branch: start})
        return start

    def _free_path(self) -> Path:
        """Return the usual path, or a numbered one if something else stands there."""
        registered = {tree.path for tree in self._repository.worktrees()}
        folder = self._project.checkouts_folder / "tasks"
        path = folder / self.key
        numbers = itertools.count(1)
        while path in registered or (path.exists() and any(path.iterdir())):
            path = folder / f"{self.key}={next(numbers)}"
        return path

    def work(self) -> str | None:
        """Return a commit of the work as it stands, or None if there is no branch. No ref moves."""
        checkout = self.checkout()
        if checkout:
            return self.work_in(checkout)
        return self.tip()

    def work_in(self, checkout: Checkout) -> str:
        """Return a commit of what is in the worktree, committed or not. No ref moves."""
        head = None
        if checkout.branch != self.branch:
            head = checkout.head()
        head = head or self.tip() or self._project.trunk.tip()
        tree = checkout.snapshot(preparation.caches(self._project.trunk_config()))
        if tree == self._objects.tree(head):
            return head
        # A merge of trunk that was resolved and not committed is part of the work's history.
        merging = (files.read(git_dir(checkout.path) / "MERGE_HEAD") or b"").decode().split()
        return self._objects.draft(tree, [head, *merging], f"Work on {self.key}\n", AGENT)

    def keep(self, work: str) -> None:
        """Make `work` reachable for good, with every earlier snapshot."""
        objects = self._objects
        last = objects.ref(SNAPSHOTS + self.key)
        if last and objects.contains(last, work):
            return
        if last and not objects.contains(work, last):
            message = f"Snapshot of {self.key}\n"
            work = objects.draft(objects.tree(work), [last, work], message, AGENT)
        self._repository.set_refs({SNAPSHOTS + self.key: work})

    def save(self, checkout: Checkout) -> str:
        """Commit whatever is in the worktree to the branch, and return that commit."""
        self._require_held()
        work = self.work_in(checkout)
        tip = self.tip()
        if tip and not self._objects.contains(work, tip):
            self.keep(tip)
        self.keep(work)
        checkout.switch(work, self.branch, files=False)
        return work

    def reset(self, commit: str) -> None:
        """Put the branch and any worktree at `commit`. What was there is kept as a snapshot."""
        checkout = self.checkout()
        tip = self.tip()
        if checkout:
            self.save(checkout)
            checkout.switch(commit, self.branch)
        elif tip:
            self.keep(tip)
            self._repository.set_refs({HEADS + self.branch: commit})

    def close(self) -> None:
        """Remove the worktree, whose work must be saved by now, and a branch that holds none."""
        with self._project.lock.held():
            if self.is_a_persons() or self.has_work_in_submodules():
                return
            found = self.registered()
            if found:
                checkouts.remove(self._repository, found)
            if self._is_on_trunk() and records.load(self._repository, self.key).made_branch:
                self._repository.set_refs({HEADS + self.branch: None})

    def close_if_unused(self) -> None:
        """After a release by hand: close a worktree in which nobody has written anything."""
        checkout = self.checkout()
        if checkout:
            caches = preparation.caches(self._project.trunk_config())
            if self.work_in(checkout) != self.tip() or checkout.strays(caches, ignored=True):
                return
        if self._is_on_trunk():
            self.close()

    def _is_on_trunk(self) -> bool:
        """Return whether the branch exists and has no commit of its own."""
        tip = self.tip()
        return tip is not None and self._objects.contains(self._project.trunk.tip(), tip)


def _is_ours(tree: Worktree) -> bool:
    return tree.present and Checkout(tree.path).preparation is not None


def reconnect(project: Project) -> None:
    """Reconnect looptk's worktrees after the repository was moved or copied.

    git links a worktree and its record by absolute paths. `git worktree repair` would not do: in a
    copy it takes the original's worktrees over.
    """
    common = project.repository.common
    if not _disconnected(common):
        return
    with project.lock.held():
        for record, old_path in _disconnected(common).items():
            _reconnect_one(project, record, old_path)


def _reconnect_one(project: Project, record: Path, old_path: Path) -> None:
    usual_path = project.checkouts_folder / old_path.parent.name / old_path.name
    found = next((path for path in (usual_path, old_path) if _is_adrift(path, record.name)), None)
    if not found:
        if (old_path / ".git").exists():  # this is a copy, and the original owns that checkout
            shutil.rmtree(record)
        return
    # In this order, a kill between the two leaves the checkout adrift still.
    files.write(record / "gitdir", os.fsencode(found / ".git") + b"\n")
    files.write(found / ".git", b"gitdir: " + os.fsencode(record) + b"\n")
    # A gate's checkout holds no work, and is never looked for at the old place.
    if found != usual_path and found.parent.name == "gates":
        tree = next(tree for tree in project.repository.worktrees() if tree.path == found)
        checkouts.remove(project.repository, tree)


def _disconnected(common: Path) -> dict[Path, Path]:
    """Return git's records of looptk's checkouts that name a path which does not name them back."""
    found = {}
    for record in (common / "worktrees").glob("*"):
        lock_reason = (files.read(record / "locked") or b"").decode(errors="replace").strip()
        is_half_made = lock_reason in (checkouts.PREPARING, checkouts.REMOVING)
        if is_half_made or (record / "looptk-prepared").exists():
            path = _checkout_of(record)
            if path and git_dir(path) != record:
                found[record] = path
    return found


def _checkout_of(record: Path) -> Path | None:
    link = files.read(record / "gitdir")
    if not link:
        return None
    return (record / os.fsdecode(link).removesuffix("\n")).resolve().parent


def _is_adrift(checkout: Path, record_name: str) -> bool:
    """Return whether it was made under a record of this name, and no repository owns it now."""
    record = git_dir(checkout)
    is_linked = (checkout / ".git").is_file()
    return is_linked and record.name == record_name and _checkout_of(record) != checkout
