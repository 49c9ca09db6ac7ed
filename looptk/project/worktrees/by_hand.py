"""A task's worktree in the person's own repository, which a claim by hand gets."""

import contextlib
import filecmp

from looptk.errors import LooptkError
from looptk.git import linked, spare
from looptk.git.checkouts import Checkout
from looptk.git.repository import Worktree, git_dir
from looptk.masking import Mask
from looptk.process.supervisor import Supervisor
from looptk.project.project import Project
from looptk.project.worktrees import places, relocation, work
from looptk.project.worktrees.refs import TaskRefs
from looptk.referee import preparation
from looptk.state import files
from looptk.text import listed


class HandWorktree:
    def __init__(self, project: Project, refs: TaskRefs) -> None:
        self._project = project
        self._refs = refs
        self._repository = project.repository

    def _registered(self) -> Worktree | None:
        """Return git's record of the worktree. A person may have left it on another branch."""
        refs = self._refs
        has_linked_worktrees = (self._repository.common / "worktrees").exists()
        if not has_linked_worktrees and not refs.is_checked_out():
            return None
        relocation.reconnect(self._project)
        known = self._repository.worktrees()
        for tree in known:
            if tree.branch == refs.branch:
                return tree
        paths = {self._project.checkouts_folder / "tasks" / refs.key}
        paths.update(places.checkouts(self._project, refs.key))
        for tree in known:
            if tree.path in paths and linked.is_looptks(tree):
                return tree
        return None

    def find(self) -> Checkout | None:
        """Return the worktree, if it is there and whole. A person may have made it themselves."""
        found = self._registered()
        if found and found.present and not linked.is_half_made(found):
            return Checkout(found.path)
        return None

    def make(self, supervisor: Supervisor) -> Checkout:
        project = self._project
        branch = self._refs.branch
        with project.lock.held():
            self.remove()
            tip = self._refs.begin()
            path = places.new_checkout(project, self._refs.key)
            checkout = linked.add(self._repository, path, branch)
            has_used_files = spare.move_into(path)
        try:
            config = project.trunk_config()
            checkout.switch(tip, branch, withheld=True)
            if has_used_files:
                checkout.clean(keep=(), furniture=False)
            checkout.withhold(config.holdout)
            apart = project.lender().standing_in(checkout, tip)
            preparation.prepare(checkout, config, project.home.path, supervisor, apart)
        except BaseException:
            with contextlib.suppress(LooptkError, OSError), project.lock.held():
                self.remove()
            raise
        checkout.ready(self._refs.key)
        return checkout

    def work_in(self, checkout: Checkout) -> str:
        """Return a commit of what is in the worktree, committed or not. No ref moves."""
        head = None
        if checkout.branch != self._refs.branch:
            head = checkout.head()
        head = head or self._refs.tip() or self._project.trunk.tip()
        # A merge of trunk that was resolved and not committed is part of the work's history.
        merging = (files.read(git_dir(checkout.path) / "MERGE_HEAD") or b"").decode().split()
        # Not masked, since the person's files may be set from this commit.
        return work.commit_of(self._project, self._refs.key, checkout, [head, *merging], Mask())

    def save(self, checkout: Checkout) -> str:
        """Commit whatever is in the worktree to the branch, and return that commit."""
        commit = self.work_in(checkout)
        tip = self._refs.tip()
        if tip and not self._repository.objects.contains(commit, tip):
            self._refs.keep(tip)
        self._refs.keep(commit)
        checkout.switch(commit, self._refs.branch, files=False)
        return commit

    def reset(self, checkout: Checkout, commit: str) -> None:
        """Put the files and the branch at a commit. What was there is kept as a snapshot."""
        self.save(checkout)
        self._refs.keep(commit)
        checkout.switch(commit, self._refs.branch)

    def held_nowhere_else(self, checkout: Checkout) -> list[str]:
        """Return what a person has written in the worktree that no snapshot has."""
        config = self._project.trunk_config()
        home = self._project.home.path
        caches = preparation.caches(config)
        paths = checkout.nested_repositories(caches) + checkout.ignored(caches)
        for path in preparation.copied_files(config, home):
            copy = checkout.path / path
            if copy.is_file() and not filecmp.cmp(copy, home / path):
                paths.append(path)
        if checkout.has_work_in_submodules():
            paths.append("work in a submodule")
        return sorted(set(paths))

    def remove(self) -> None:
        """Remove a worktree that looptk made, whose work must be kept by now.

        One that holds anything else is left to the person. The caller holds the lock.
        """
        checkout = self.find()
        if checkout and checkout.preparation is None:
            return
        if checkout and self._leave_if_needed(checkout):
            return
        found = self._registered()
        if found:
            linked.remove(self._repository, found)

    def _leave_if_needed(self, checkout: Checkout) -> bool:
        paths = self.held_nowhere_else(checkout)
        if not paths:
            return False
        self._project.warn(
            f"The worktree {checkout.path} stays, since no commit holds {listed(paths)}. "
            "When you no longer need it, use: git worktree remove --force"
        )
        commit = self.work_in(checkout)
        self._refs.keep(commit)
        checkout.switch(commit, files=False)  # off the branch, which may be deleted or worked on
        checkout.set_note("prepared", None)
        return True
