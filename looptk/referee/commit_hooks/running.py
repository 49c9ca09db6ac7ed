"""Runs hooks in a clean checkout, as git would for a commit."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from looptk.git import changes
from looptk.git.checkouts import Checkout
from looptk.git.command import git
from looptk.git.repository import Repository
from looptk.process.command import Command, shell
from looptk.process.supervisor import Ending, Supervisor
from looptk.referee.commit_hooks.discovery import Hook
from looptk.text import to_bytes

_MOST_PASSES = 3
"""A formatter fails the pass in which it changes a file, and one may follow another."""


class Refusal(NamedTuple):
    hook: Hook
    output: str


class Outcome(NamedTuple):
    refusal: Refusal | None
    tree: str
    """As the hooks have left it."""
    staged: frozenset[str] = frozenset()
    """The files that a hook has itself added to the commit."""


@dataclass(frozen=True)
class HookRuns:
    repository: Repository
    checkout: Checkout
    env: Mapping[str, str]
    supervisor: Supervisor
    timeout: float
    draft: Callable[[str, str], str]
    """Makes a throwaway commit of a tree, on a parent."""

    def before_commit(self, hooks: Sequence[Hook], trunk: str, parent: str, tree: str) -> Outcome:
        """Run the hooks with the change from `parent` to `tree` staged, until they change nothing.

        Both are trees, and `trunk` is the commit under them.
        """
        objects = self.repository.objects
        head = self._commit(parent, trunk)
        staged: set[str] = set()
        for _ in range(_MOST_PASSES):
            commit = self._commit(tree, head)
            self.checkout.switch(commit, self.checkout.branch)
            git(self.checkout.path, "reset", "--quiet", "--soft", head)
            refusal = self._run(hooks)
            staged |= {change.path for change in changes.staged(self.checkout.path, commit, None)}
            on_disk = self.checkout.snapshot(self.repository, trunk).tree
            ours = staged | {change.path for change in objects.changes(parent, tree)}
            edits = {
                change.path: change.new
                for change in objects.changes(tree, on_disk)
                if change.path in ours or change.old
            }
            tree = objects.edit(tree, edits)
            if not refusal or not edits:
                break
        return Outcome(refusal, tree, frozenset(staged))

    def on_message(self, hooks: Sequence[Hook], message: str) -> tuple[Refusal | None, str]:
        """Return the first refusal, and the message as the hooks have left it."""
        with tempfile.TemporaryDirectory(prefix="looptk-message-") as folder:
            file = Path(folder, "COMMIT_EDITMSG")
            file.write_bytes(to_bytes(message))
            refusal = self._run(hooks, str(file))
            return refusal, file.read_text(errors="replace")

    def _commit(self, tree: str, parent: str) -> str:
        objects = self.repository.objects
        if objects.tree(tree) == objects.tree(parent):
            return parent
        return self.draft(objects.tree(tree), parent)

    def _run(self, hooks: Sequence[Hook], *arguments: str) -> Refusal | None:
        root = self.checkout.path
        path = os.pathsep.join([str(root / "node_modules/.bin"), self.env.get("PATH", os.defpath)])
        env = {**self.env, "PATH": path}
        for hook in hooks:
            argv = (*shell(hook.line), hook.name, *arguments)
            finished = self.supervisor.run(Command(argv, root, env, self.timeout))
            output = finished.output.strip().replace(f"{root}/", "")
            if finished.ending is Ending.TIMEOUT:
                output = f"It did not end within {self.timeout:g} s.\n{output}"
            if not finished.succeeded:
                return Refusal(hook, output)
        return None
