"""The linked worktrees that looptk makes: adding, filling, snapshotting and removing them.

Two kinds of untracked file are nobody's work. *Litter* is what tools leave behind, such as caches.
*Furniture* is what was there once the checkout had been prepared, such as installed dependencies.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from looptk.git import hidden_edits, spare, trash
from looptk.git.changes import SUBMODULE
from looptk.git.command import git, joined, split
from looptk.git.repository import HEADS, Repository, Worktree, git_dir, is_sparse, pattern_for

# git itself records these, as the reason for a worktree's lock, so they hold whenever a kill falls.
PREPARING = "looptk is preparing this"
REMOVING = "looptk is removing this"
_LARGE_INDEX = 200_000
"""Bytes: about two thousand files."""

# Many projects do not ignore all of these.
LITTER = (
    "__pycache__/",
    "*.py[co]",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".coverage",
    "*.egg-info/",
    ".venv/",
    ".tox/",
    "node_modules/",
    ".aider*",
    "**/.claude/settings.local.json",
    ".DS_Store",
)


class Checkout:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def add(cls, repository: Repository, path: Path, start: str, branch: str | None) -> "Checkout":
        """Register an empty worktree. Callers hold the lock: git cannot change two at once."""
        path.parent.mkdir(parents=True, exist_ok=True)
        command = ("worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", PREPARING)
        if branch:
            repository.git(*command, path, branch)
        else:
            repository.git(*command, "--detach", path, start)
        return cls(path)

    def _note(self, name: str) -> Path:
        return git_dir(self.path) / f"looptk-{name}"

    def ready(self, preparation: str) -> None:
        """Record that looptk made this checkout, and what it was prepared from."""
        self._note("prepared").write_text(preparation)
        (git_dir(self.path) / "locked").unlink(missing_ok=True)

    @property
    def preparation(self) -> str | None:
        """What `ready` recorded, or None for a worktree that looptk did not make."""
        note = self._note("prepared")
        if not note.exists():
            return None
        return note.read_text()

    def head(self) -> str | None:
        """Return the commit that is checked out, or None if there is none."""
        commit = git(self.path, "rev-parse", "--verify", "--quiet", "HEAD^{commit}", allow=(1,))
        return commit or None

    @property
    def branch(self) -> str | None:
        head = os.fsdecode((git_dir(self.path) / "HEAD").read_bytes()).strip()
        if not head.startswith("ref:"):
            return None
        return head.removeprefix(f"ref: {HEADS}")

    def switch(
        self, commit: str, branch: str | None = None, files: bool = True, withheld: bool = False
    ) -> None:
        """Put HEAD and the index at `commit`, whatever was under way.

        With `files`, the tracked files follow. With `withheld`, so do those that `withhold` took
        off the disk, for a checkout that is put to a new use.
        """
        folder = git_dir(self.path)
        for unfinished in ("rebase-merge", "rebase-apply", "sequencer"):
            shutil.rmtree(folder / unfinished, ignore_errors=True)
        if branch and self.branch != branch:
            git(self.path, "symbolic-ref", "HEAD", HEADS + branch)
        elif not branch and self.branch:
            git(self.path, "update-ref", "--no-deref", "HEAD", commit)
        if not files:
            git(self.path, "reset", "--quiet", "--mixed", commit)
            return

        if (folder / "index").exists():
            hidden_edits.reveal(self.path, absent_too=withheld and not is_sparse(self.path))
        git(self.path, "reset", "--quiet", "--hard", commit)
        if (self.path / ".gitmodules").exists():
            # These are trunk's own submodules, which the user has cloned from the same URLs, local
            # ones included.
            update = ("submodule", "--quiet", "update", "--init", "--recursive", "--force")
            git(self.path, "-c", "protocol.file.allow=always", *update)

    def _ls_files(self, *options: str, env: dict[str, str] | None = None) -> list[str]:
        return split(git(self.path, "ls-files", "-z", *options, env=env))

    def keep_untracked(self) -> None:
        """Remember what is untracked now as the checkout's furniture."""
        paths = self._ls_files("--others", "--directory")
        lines = [f"{pattern_for(path)}\n" for path in paths if "__pycache__" not in path]
        self._note("furniture").write_bytes(os.fsencode("".join(lines)))
        for submodule in self._submodules():
            submodule.keep_untracked()

    def _furniture(self) -> list[str]:
        note = self._note("furniture")
        if not note.exists():
            return []
        return os.fsdecode(note.read_bytes()).splitlines()

    def _submodules(self) -> list["Checkout"]:
        if not (self.path / ".gitmodules").exists():
            return []
        found = []
        for line in self._ls_files("--stage"):
            facts, _, path = line.partition("\t")
            if facts.startswith(f"{SUBMODULE:o} ") and (self.path / path / ".git").exists():
                found.append(Checkout(self.path / path))
        return found

    def clean(self, keep: Collection[str], furniture: bool) -> None:
        """Remove every untracked file, ignored or not, except for the patterns in `keep`.

        With `furniture`, that is kept too.
        """
        if not furniture:
            self._note("furniture").unlink(missing_ok=True)
        git(self.path, "clean", "-ffdxq", *_exclude(*self._furniture(), *keep))
        for submodule in self._submodules():
            submodule.clean(keep, furniture)

    def strays(self, litter: Iterable[str] = (), ignored: bool = False) -> list[str]:
        """Return the untracked files that somebody wrote here; with `ignored`, ignored ones too."""
        if ignored:
            return self._untracked(litter, "--directory", "--no-empty-directory")
        return self._untracked(litter, "--exclude-standard")

    def _untracked(
        self, litter: Iterable[str], *options: str, env: dict[str, str] | None = None
    ) -> list[str]:
        exclusions = _exclude(*LITTER, *litter, *self._furniture())
        return self._ls_files("--others", *options, *exclusions, env=env)

    def ignored(self, litter: Iterable[str]) -> list[str]:
        """Return the files and folders that somebody wrote here and git ignores."""
        visible = self.strays(litter)
        found = []
        for path in self.strays(litter, ignored=True):
            if not any(each.startswith(path) for each in visible):
                found.append(path)
        return found

    def has_work_in_submodules(self) -> bool:
        """Return whether a submodule has changes, which a snapshot cannot hold."""
        for submodule in self._submodules():
            if git(submodule.path, "status", "--porcelain", "--untracked-files=no"):
                return True
            if submodule.strays(ignored=True) or submodule.has_work_in_submodules():
                return True
        return False

    def withhold(self, patterns: Sequence[str]) -> None:
        """Take tracked files off the disk without git seeing a deletion."""
        if not patterns:
            return
        paths = self._ls_files("--cached", "--ignored", *_exclude(*patterns))
        hidden_edits.hide(self.path, paths)
        for path in paths:
            (self.path / path).unlink(missing_ok=True)

    def snapshot(self, litter: Iterable[str] = ()) -> str:
        """Return the tree of what is on disk, through the user's filters. Nothing else changes."""
        with tempfile.TemporaryDirectory(prefix="looptk-index-") as scratch:
            index = f"{scratch}/index"
            env = {"GIT_INDEX_FILE": index}
            try:
                shutil.copy2(git_dir(self.path) / "index", index)
            except FileNotFoundError:
                git(self.path, "read-tree", "HEAD", env=env)
            hidden_edits.reveal(self.path, env)
            git(self.path, "add", "--update", env=env)

            untracked = self._untracked(litter, "--exclude-standard", env=env)
            # A name that ends in a slash is another repository, which a tree cannot hold.
            new_files = [path for path in untracked if not path.endswith("/")]
            if new_files:
                add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
                git(self.path, *add, stdin=joined(new_files), env=env)
            return git(self.path, "write-tree", env=env)


def _exclude(*patterns: str) -> list[str]:
    return [f"--exclude={pattern}" for pattern in patterns]


def is_half_made(worktree: Worktree) -> bool:
    """Return whether looptk began to prepare or remove this worktree, and has not finished."""
    return worktree.locked in (PREPARING, REMOVING)


def remove(repository: Repository, worktree: Worktree, reusable: bool = False) -> None:
    """Delete a checkout that looptk made, or only git's record of one whose folder is gone.

    One that is `reusable` has nobody working in it, so its files may go to the next.
    """
    index = git_dir(worktree.path) / "index"
    is_large = index.exists() and index.stat().st_size > _LARGE_INDEX
    if worktree.present:
        (git_dir(worktree.path) / "locked").write_text(REMOVING)
        if reusable and is_large and not is_half_made(worktree):
            with contextlib.suppress(OSError):
                spare.put_by(worktree.path)

    if worktree.present or is_half_made(worktree):
        if is_large:
            trash.delete_in_background(worktree.path)
        else:
            trash.delete(worktree.path)

    if worktree.path.exists():
        # git will not drop the record while something else stands at the path.
        _delete_record(repository, worktree.path)
    else:
        repository.git("worktree", "remove", "--force", "--force", worktree.path)


def _delete_record(repository: Repository, checkout: Path) -> None:
    for link in (repository.common / "worktrees").glob("*/gitdir"):
        record = link.parent
        linked_to = (record / link.read_text().strip()).resolve()
        if linked_to == checkout / ".git":
            shutil.rmtree(record)
