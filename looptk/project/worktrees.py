"""A task's branch and worktree, from the first checkout to the last snapshot."""

import contextlib
import dataclasses
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from looptk.errors import LooptkError
from looptk.git import checkouts, spare
from looptk.git.checkouts import Checkout
from looptk.git.repository import HEADS, Worktree, git_dir
from looptk.process.supervisor import Supervisor
from looptk.project import claims as claiming
from looptk.project import records, relocation
from looptk.project.project import BRANCHES, REFS, Project
from looptk.referee import preparation
from looptk.state import files

SNAPSHOTS = f"{REFS}snapshots/"
AGENT = ("looptk agent", "agent@looptk.invalid")
"""The committer of everything that is written in a task's worktree on the loop's behalf."""


class TaskWorktree:
    def __init__(
        self, project: Project, key: str, require_held: Callable[[], None] = lambda: None
    ) -> None:
        self._require_held = require_held
        """Called before anything is changed in the worktree."""
        self.project = project
        self.key = key
        """The task's id, spelled for a path or a ref."""
        self.branch = BRANCHES + key
        self._objects = project.repository.objects

    def tip(self) -> str | None:
        return self._objects.ref(HEADS + self.branch)

    def worktree(self) -> Worktree | None:
        """git's record of it. An agent may have left it on another branch."""
        relocation.reconnect(self.project)
        known = self.project.repository.worktrees()
        usual = self.project.folder / "tasks" / self.key
        strayed = (
            tree
            for tree in known
            if tree.path == usual and (checkouts.is_half_made(tree) or _is_ours(tree))
        )
        return next((tree for tree in known if tree.branch == self.branch), None) or next(
            strayed, None
        )

    def checkout(self) -> Checkout | None:
        found = self.worktree()
        return (
            Checkout(found.path)
            if found and found.present and not checkouts.is_half_made(found)
            else None
        )

    def open(self, supervisor: Supervisor) -> Checkout:
        """The task's worktree, made and prepared if it is not there."""
        project = self.project
        self._require_held()
        with files.holding(files.file_lock(project.runtime / "locks" / f"task-{self.key}")):
            if existing := self.checkout():
                return existing
            with project.locked():
                if broken := self.worktree():
                    checkouts.remove(project.repository, broken)
                start = self.tip() or self._create_branch()
                checkout = Checkout.add(project.repository, self._free_path(), start, self.branch)
                is_used = spare.move_into(checkout.path)
            try:
                config = project.config()
                checkout.switch(start, self.branch, withheld=True)
                if is_used:
                    checkout.clean(keep=(), furniture=False)
                checkout.withhold(config.holdout)
                preparation.prepare(checkout, config, project.home, supervisor)
            except BaseException:
                with contextlib.suppress(LooptkError, OSError):
                    self.close()
                raise
            checkout.ready(self.key)
            return checkout

    def _create_branch(self) -> str:
        project, start = self.project, self.project.tip()
        if self._objects.ref(HEADS + BRANCHES.rstrip("/")):
            raise LooptkError(
                f"A branch named loop keeps git from making {self.branch}. Rename it: git branch -m loop NAME"
            )
        record = dataclasses.replace(records.load(project, self.key), made_branch=True)
        project.repository.set_refs(
            {records.TASKS + self.key: records.blob(project, record), HEADS + self.branch: start}
        )
        return start

    def _free_path(self) -> Path:
        taken = {tree.path for tree in self.project.repository.worktrees()}
        paths = (
            self.project.folder / "tasks" / (f"{self.key}={n}" if n else self.key)
            for n in itertools.count()
        )
        return next(
            path
            for path in paths
            if path not in taken and not (path.exists() and any(path.iterdir()))
        )

    def work(self, checkout: Checkout | None) -> str | None:
        """A commit of the work as it stands, committed or not. No ref moves."""
        if not checkout:
            return self.tip()
        strayed = checkout.head() if checkout.branch != self.branch else None
        head = strayed or self.tip() or self.project.tip()
        tree = checkout.snapshot(preparation.caches(self.project.config()))
        if tree == self._objects.tree(head):
            return head
        # A merge of trunk that was resolved and not committed is part of the work's history.
        merging = (files.read(git_dir(checkout.path) / "MERGE_HEAD") or b"").decode().split()
        return self._objects.draft(tree, [head, *merging], f"Work on {self.key}\n", AGENT)

    def keep(self, work: str) -> None:
        """Make `work` reachable for good, with every earlier snapshot."""
        last = self._objects.ref(SNAPSHOTS + self.key)
        if last and self._objects.contains(last, work):
            return
        if last and not self._objects.contains(work, last):
            work = self._objects.draft(
                self._objects.tree(work), [last, work], f"Snapshot of {self.key}\n", AGENT
            )
        self.project.repository.set_refs({SNAPSHOTS + self.key: work})

    def save(self, checkout: Checkout) -> str:
        """Commit whatever is in the worktree to the task's branch."""
        self._require_held()
        work = self.work(checkout)
        assert work
        if (tip := self.tip()) and not self._objects.contains(work, tip):
            self.keep(tip)
        self.keep(work)
        checkout.switch(work, self.branch, files=False)
        return work

    def reset(self, commit: str) -> None:
        """Put the branch, and its worktree if it has one, at `commit`. What was there is kept as a snapshot."""
        if checkout := self.checkout():
            self.save(checkout)
            checkout.switch(commit, self.branch)
        elif tip := self.tip():
            self.keep(tip)
            self.project.repository.set_refs({HEADS + self.branch: commit})

    def close(self) -> None:
        """Remove the worktree, whose work must be on the branch by now, and the branch too if it holds none."""
        project = self.project
        with project.locked():
            found = self.worktree()
            if found and found.present and not (checkouts.is_half_made(found) or _is_ours(found)):
                return
            if (
                found
                and _is_ours(found)
                and not checkouts.is_half_made(found)
                and Checkout(found.path).has_work_in_submodules()
            ):
                return
            if found:
                checkouts.remove(project.repository, found)
            tip = self.tip()
            if (
                tip
                and self._objects.contains(project.tip(), tip)
                and records.load(project, self.key).made_branch
            ):
                project.repository.set_refs({HEADS + self.branch: None})

    def close_if_unused(self) -> None:
        """After a release by hand: a worktree in which somebody has written anything stays."""
        checkout = self.checkout()
        if checkout and checkout.has_work_in_submodules():
            return
        caches = preparation.caches(self.project.config())
        if not checkout or (
            self.work(checkout) == self.tip() and not checkout.strays(caches, ignored=True)
        ):
            if (tip := self.tip()) and self._objects.contains(self.project.tip(), tip):
                self.close()


def _is_ours(tree: Worktree) -> bool:
    return tree.present and Checkout(tree.path).preparation is not None


@dataclass(frozen=True)
class Retirement:
    """What is left to do for a task once its commit is on trunk."""

    id: str
    key: str
    work: str | None
    """The commit that was landed from."""
    deploys: bool = False


def retire(project: Project, task: Retirement) -> None:
    place, objects = TaskWorktree(project, task.key), project.repository.objects
    found = place.worktree()
    now = place.work(place.checkout()) if found else place.tip()
    landed = task.work and now and objects.tree(now) == objects.tree(task.work)
    in_submodules = (
        found
        and found.present
        and not checkouts.is_half_made(found)
        and Checkout(found.path).has_work_in_submodules()
    )
    if in_submodules or (now and not landed and not objects.contains(project.tip(), now)):
        project.warn(f"{place.branch} holds work that did not land with {task.id}, so it stays.")
    elif found and found.present and not (checkouts.is_half_made(found) or _is_ours(found)):
        project.warn(f"looptk did not make the worktree {found.path}, so it stays.")
    else:
        if now and landed:
            place.keep(now)
        if found:
            holder = claiming.held(project).get(task.id)
            checkouts.remove(project.repository, found, reusable=bool(holder and holder.is_loops))
        made = records.load(project, task.key).made_branch
        project.repository.set_refs(
            dict.fromkeys([*[HEADS + place.branch] * made, records.TASKS + task.key])
        )
    if task.deploys:
        project.repository.set_refs(
            {records.TASKS + task.key: records.blob(project, records.Record(landed=True))}
        )
    backlog = project.backlog()
    if task.id in backlog and not backlog[task.id].is_open:
        claiming.release(project, task.id, None)


def clear_dead_locks(project: Project) -> None:
    """Remove the lock files that a git of looptk's left when it was killed. Call only after such a death."""
    common = project.repository.common
    locks = [*(common / REFS).rglob("*.lock"), *(common / HEADS / BRANCHES).glob("*.lock")]
    locks += [
        common / f"{project.trunk_ref}.lock",
        common / "packed-refs.lock",
        common / "HEAD.lock",
    ]
    seen = {lock: stamp for lock in locks if (stamp := _stamp(lock))}
    # A live git holds one of these for milliseconds, and itself waits a second at most for another's.
    deadline = time.monotonic() + 1.5
    while (
        dead := [lock for lock in seen if _stamp(lock) == seen[lock]]
    ) and time.monotonic() < deadline:
        time.sleep(0.02)
    for lock in dead:
        lock.unlink(missing_ok=True)


def _stamp(lock: Path) -> tuple[int, int] | None:
    """Tells a lock from a later one of the same name."""
    with contextlib.suppress(FileNotFoundError):
        facts = lock.stat()
        return facts.st_ino, facts.st_mtime_ns
    return None
