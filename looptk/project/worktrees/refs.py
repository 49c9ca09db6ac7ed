"""A task's refs in the person's repository: its branch, its start and its snapshots."""

import dataclasses
from collections.abc import Iterable

from looptk.errors import LooptkError
from looptk.git.repository import HEADS
from looptk.project import records
from looptk.project.names import AGENT, BRANCHES, RECORDS, SNAPSHOTS, STARTS
from looptk.project.trunk_branch import TrunkBranch


class TaskRefs:
    def __init__(self, trunk: TrunkBranch, key: str) -> None:
        self.key = key
        """The task's id, spelled for a path or a ref."""
        self.branch = BRANCHES + key
        self.snapshots = SNAPSHOTS + key
        self._trunk = trunk
        self._repository = trunk.repository
        self._objects = trunk.repository.objects

    def tip(self) -> str | None:
        """Return the branch's commit; None if there is no branch."""
        return self._objects.ref(HEADS + self.branch)

    def start(self) -> str | None:
        """Return the commit of trunk that the work was last put on, if that is recorded."""
        return self._objects.ref(STARTS + self.key)

    def begin(self) -> str:
        """Make the branch at trunk's tip if there is none, and return the branch's commit."""
        tip = self.tip()
        if not tip:
            return self._create_branch()
        if not self.start():
            self.set_start(self.base_of(tip, self._trunk.tip()))
        return tip

    def _create_branch(self) -> str:
        if self._objects.ref(HEADS + BRANCHES.rstrip("/")):
            raise LooptkError(
                f"A branch named loop keeps git from making {self.branch}. "
                "Rename it: git branch -m loop NAME"
            )
        start = self._trunk.tip()
        record = dataclasses.replace(records.load(self._repository, self.key), made_branch=True)
        record_ref = records.as_ref(self._repository, self.key, record)
        new_refs = {HEADS + self.branch: start, STARTS + self.key: start}
        self._repository.set_refs(record_ref | new_refs)
        return start

    def set_start(self, start: str) -> None:
        if start != self.start():
            self._repository.set_refs({STARTS + self.key: start})

    def base_of(self, work: str, trunk: str) -> str:
        """Return the commit from which the task's own change in `work` is measured.

        That is not always on trunk: a person may have amended, reset or rebased it since.
        """
        objects = self._objects
        start = self.start()
        shared = objects.merge_base(trunk, work)
        if not start or not objects.contains(work, start):
            if shared:
                return shared
            advice = "Rebase it, or delete it."
            raise LooptkError(f"{self.branch} shares no history with {self._trunk.name}. {advice}")
        if not shared or objects.contains(start, shared):
            return start
        if objects.contains(shared, start):
            return shared
        # The rewritten trunk was merged into the work. What either version has is not the task's.
        tree, _ = objects.merge(objects.merge_base(start, shared) or start, start, shared)
        return objects.draft(tree, [start, shared], f"The start of {self.key}\n", AGENT)

    def holds(self, commit: str) -> bool:
        """Return whether a commit is the start or a snapshot, and so is safe without the branch."""
        if commit == self.start():
            return True
        last = self._objects.ref(self.snapshots)
        return last is not None and self._objects.contains(last, commit)

    def keep(self, work: str) -> None:
        """Make `work` the latest snapshot. The earlier ones stay reachable from it."""
        if self.holds(work):
            return
        objects = self._objects
        last = objects.ref(self.snapshots)
        if last and not objects.contains(work, last):
            work = self._snapshot(objects.tree(work), [last, work])
        self._repository.set_refs({self.snapshots: work})

    def keep_beside(self, trees: Iterable[str], work: str) -> None:
        """Add these trees to the snapshots' history, with `work` still the latest."""
        message = f"Stashed or committed during {self.key}\n"
        drafts = [self._objects.draft(tree, [work], message, AGENT) for tree in trees]
        if drafts:
            self.keep(self._snapshot(self._objects.tree(work), [work, *drafts]))

    def _snapshot(self, tree: str, parents: list[str]) -> str:
        return self._objects.draft(tree, parents, f"Snapshot of {self.key}\n", AGENT)

    def is_checked_out(self) -> bool:
        """Return whether any worktree of the person's repository is on the branch."""
        return self._repository.is_checked_out(HEADS + self.branch)

    def move(self, commit: str, start: str | None = None) -> bool:
        """Keep a commit, and put the branch at it unless a person is using that.

        Returns whether the branch is there now. `start` is recorded in either case.
        """
        if commit != start:
            self.keep(commit)
        tip = self.tip()
        is_free = not tip or (self.holds(tip) and not self.is_checked_out())
        changes = {}
        if is_free and tip != commit:
            changes[HEADS + self.branch] = commit
        if start and start != self.start():
            changes[STARTS + self.key] = start
        if changes:
            self._repository.set_refs(changes)
        return is_free or tip == commit

    def is_unused(self) -> bool:
        """Return whether the branch exists and has no commit of its own."""
        tip = self.tip()
        if not tip:
            return False
        return tip == self.start() or self._objects.contains(self._trunk.tip(), tip)

    def delete(self, with_record: bool = False) -> None:
        """Delete the start, and the branch if looptk made it and nobody has it checked out."""
        deletions: dict[str, None] = {STARTS + self.key: None}
        if records.load(self._repository, self.key).made_branch and not self.is_checked_out():
            deletions[HEADS + self.branch] = None
        if with_record:
            deletions[RECORDS + self.key] = None
        self._repository.set_refs(deletions)
