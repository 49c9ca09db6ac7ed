"""A task's checkout in a repository of looptk's own, where its agents work.

What an agent does there with git is its own affair. looptk commits the files itself.
"""

import contextlib
import shutil
from pathlib import Path

from looptk.errors import LooptkError
from looptk.git import lending, spare, trash
from looptk.git.checkouts import Checkout
from looptk.git.repository import git_dir
from looptk.process.supervisor import Supervisor
from looptk.project.project import Project
from looptk.project.worktrees import places, work
from looptk.project.worktrees.refs import TaskRefs
from looptk.referee import preparation
from looptk.text import listed

_GIVEN = "given"
"""The note with the commit that the files were last set to. It is absent while they change."""


def everywhere(project: Project, key: str | None = None) -> dict[Path, str]:
    """Return the key of each task's checkout, or of one task's, by path."""
    found = {}
    for path in places.checkouts(project, key):
        origin = lending.borrower_at(project.repository, path)
        if origin and origin.task and key in (None, origin.task):
            found[path] = origin.task
    return found


class OwnCheckout:
    def __init__(self, project: Project, refs: TaskRefs) -> None:
        self._project = project
        self._refs = refs
        self._objects = project.repository.objects

    def find(self) -> Checkout | None:
        """Return the checkout, if it is there and whole."""
        for path in everywhere(self._project, self._refs.key):
            given = Checkout(path).note(_GIVEN)
            if given and self._objects.has(given):
                return Checkout(path)
        return None

    def make(self, commit: str, supervisor: Supervisor) -> Checkout:
        """Make and prepare the checkout, at a commit that a ref of the task's holds."""
        project = self._project
        with project.lock.held():
            self.remove()
            path = places.new_checkout(project, self._refs.key)
            checkout = project.lender().create(path, self._refs.key)
            has_used_files = spare.move_into(path)
        try:
            config = project.trunk_config()
            checkout.switch(commit, self._refs.branch, withheld=True)
            if has_used_files:
                checkout.clean(keep=(), furniture=False)
            checkout.withhold(config.holdout)
            preparation.prepare(checkout, config, project.home.path, supervisor)
        except BaseException:
            with contextlib.suppress(LooptkError, OSError):
                trash.discard(path)
            raise
        checkout.ready(commit)
        checkout.set_note(_GIVEN, commit)
        return checkout

    def work_in(self, checkout: Checkout) -> str:
        """Return a commit of what is in the checkout. No ref moves."""
        given = checkout.note(_GIVEN)
        if not given:
            raise LooptkError(f"{checkout.path} has lost its repository.")
        parent = given
        tip = self._refs.tip()
        if tip and self._refs.holds(tip) and self._objects.contains(tip, given):
            parent = tip
        secrets = self._project.secrets.credentials()
        return work.commit_of(self._project, self._refs.key, checkout, [parent], secrets)

    def repair(self, checkout: Checkout) -> None:
        """Give the checkout a new repository, if an agent has deleted or replaced its own."""
        if checkout.note(_GIVEN):
            return
        commit = self._refs.begin()
        self._project.lender().restore(checkout.path, self._refs.key)
        checkout.switch(commit, self._refs.branch, files=False)
        checkout.ready(commit)
        checkout.set_note(_GIVEN, commit)

    def reset(self, checkout: Checkout, saved: str, commit: str, start: str | None) -> None:
        """Put the files and the branch at a commit. `saved` is a kept commit of the files."""
        checkout.set_note(_GIVEN, None)
        self._refs.move(commit, start)
        self._project.lender().copy_refs(git_dir(checkout.path))
        checkout.switch(saved, self._refs.branch, files=False)  # git removes only what it tracks
        checkout.switch(commit, self._refs.branch)
        checkout.set_note(_GIVEN, commit)

    def remove(self, with_ignored_files: bool = True) -> None:
        """Delete the checkout, whose work must be kept by now. The caller holds the lock."""
        for path in everywhere(self._project, self._refs.key):
            checkout = Checkout(path)
            if checkout.preparation:  # else no agent has been in it
                self._keep_what_git_holds(checkout)
                self._keep_what_git_cannot_hold(checkout, with_ignored_files)
            if not path.exists():
                continue
            is_large = checkout.is_large
            is_whole = checkout.note(_GIVEN) is not None
            checkout.set_note(_GIVEN, None)
            checkout.ready("")
            if is_large and is_whole:
                with contextlib.suppress(OSError):
                    spare.put_by(path)
            trash.discard(path, slowly=is_large)

    def _keep_what_git_holds(self, checkout: Checkout) -> None:
        """Add what the agent has stashed, or committed and then abandoned, to the snapshots."""
        project = self._project
        latest = self._objects.ref(self._refs.snapshots) or self._refs.start()
        if not latest:
            return
        trees = set()
        for tree in checkout.trees_put_aside():
            with contextlib.suppress(LooptkError):  # the agent has pruned some of it
                project.repository.scratch.take(checkout.path, tree, latest)
                secrets = project.secrets.credentials()
                trees.add(work.storable(project, checkout, latest, tree, secrets)[0])
        self._refs.keep_beside(sorted(trees - {self._objects.tree(latest)}), latest)

    def _keep_what_git_cannot_hold(self, checkout: Checkout, with_ignored_files: bool) -> None:
        """Move other repositories out of the checkout, and say where they are."""
        project = self._project
        kept = places.free_path(project.checkouts_folder / "kept" / self._refs.key)
        if checkout.has_work_in_submodules():
            _move(checkout.path, kept)
            project.warn(f"Work in a submodule cannot land. It is kept in {kept}")
            return
        caches = preparation.caches(project.trunk_config())
        paths = checkout.nested_repositories(caches)
        if not with_ignored_files:
            paths += checkout.ignored(caches)
        paths = sorted(set(paths))  # a folder comes before what is in it
        for path in paths:
            if (checkout.path / path).exists():
                _move(checkout.path / path, kept / path)
        if paths:
            project.warn(f"No commit can hold {listed(paths)}. It is kept in {kept}")


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir():
        target.rmdir()
    shutil.move(source, target)
