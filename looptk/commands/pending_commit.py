"""A commit or a push that is under way, as a hook sees it.

The hooks run on every commit, so this uses the git command alone and takes no lock.
"""

import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from looptk import config
from looptk.config import Config
from looptk.git import changes
from looptk.git.blobs import Blobs
from looptk.git.changes import Change
from looptk.git.command import git
from looptk.git.commits import as_checked_out
from looptk.git.repository import HEADS, git_dir
from looptk.project.project import Project
from looptk.state import files
from looptk.state.backlog import Backlog

if TYPE_CHECKING:
    from looptk.referee.protection.policy import Policy

_ROLES_JUDGED_AT_THE_GATE = ("tester", "architect")


class PendingCommit:
    def __init__(self, project: Project, env: Mapping[str, str]) -> None:
        self.repository = project.repository
        self.trunk = project.trunk
        self.places = project.places
        self.here = self.repository.here or self.repository.common
        self.env = env
        self._index = env.get("GIT_INDEX_FILE")
        self._read_on_trunk = cache(partial(self.repository.read, project.trunk.ref))
        self.config = self._trunks_config(project)

    def _trunks_config(self, project: Project) -> Config:
        committed = self._read_on_trunk(config.FILE)
        if committed == project.home.read(config.FILE):
            return project.working_config  # which is parsed already
        return config.parse(committed)

    @cached_property
    def branch(self) -> str:
        """Empty on a detached HEAD, except in a rebase, which keeps the branch's name in a file."""
        ref = git(self.here, "symbolic-ref", "--quiet", "HEAD", allow=(1,))
        ref = ref or self._gits_note("rebase-merge/head-name")
        return ref.removeprefix(HEADS)

    @cached_property
    def is_on_a_coders_branch(self) -> bool:
        if self.branch in ("", self.trunk.name):
            return False
        return any(fnmatchcase(self.branch, pattern) for pattern in self.config.coder_branches)

    @property
    def is_judged_at_the_gate(self) -> bool:
        """Whether it is by a role that writes tests or specs, which the coder's rules forbid."""
        return self.env.get("LOOPTK_ROLE") in _ROLES_JUDGED_AT_THE_GATE

    @cached_property
    def rows(self) -> Backlog | None:
        """The rows on trunk."""
        path = self.places.requirements
        data = self.read(path, self.trunk.ref)
        return Backlog(data, path) if data else None

    @cached_property
    def policy(self) -> "Policy":
        from looptk.referee.protection.policy import (
            Policy,  # late: most of a person's commits never need it
        )

        return Policy(self.config, self.places, self.rows, self._read_on_trunk)

    @cached_property
    def merging(self) -> list[str]:
        """The commits that are being merged in."""
        return self._gits_note("MERGE_HEAD").split()

    @cached_property
    def head(self) -> str:
        """HEAD's commit, or the empty tree on a branch that has none yet."""
        head = git(self.here, "rev-parse", "--verify", "--quiet", "HEAD", allow=(1,))
        return head or git(self.here, "hash-object", "-t", "tree", "--stdin")

    @cached_property
    def base(self) -> str:
        """The last commit of trunk that the new commit will contain."""
        sides = (self.trunk.ref, self.head, *self.merging)
        return git(self.here, "merge-base", *sides, allow=(1, 128)) or self.head

    @cached_property
    def staged(self) -> dict[str, Change]:
        return self._compare_with(self.head)

    def changes_from(self, revision: str) -> dict[str, Change]:
        """Return how the new commit will differ from another, by path."""
        if revision == self.head:
            return self.staged
        return self._compare_with(revision)

    def read(self, path: str, revision: str = ":0") -> bytes | None:
        """Return a file as a checkout would have it; by default, the staged one."""
        return as_checked_out(self.here, revision, path, self._index)

    def blob(self, oid: str) -> bytes:
        return self._blobs.read(oid) or b""

    @cached_property
    def _blobs(self) -> Blobs:
        """What is staged in a checkout of looptk's own is in no store of the person's."""
        return Blobs(git_dir(self.here))

    def _compare_with(self, revision: str) -> dict[str, Change]:
        return {change.path: change for change in changes.staged(self.here, revision, self._index)}

    def _gits_note(self, name: str) -> str:
        return os.fsdecode(files.read(git_dir(self.here) / name) or b"").strip()
