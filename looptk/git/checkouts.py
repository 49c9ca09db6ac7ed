"""A checkout that looptk has made: filling it, cleaning it, and reading what was written there.

Two kinds of untracked file are nobody's work. *Caches* are what tools leave behind and can make
again. *Furniture* is what was there once the checkout had been prepared, such as dependencies.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from looptk.git import hidden_edits, submodules
from looptk.git.changes import SUBMODULE
from looptk.git.command import git, joined, split
from looptk.git.repository import HEADS, Repository, git_dir, head_of, is_sparse, pattern_for

_LARGE_INDEX = 200_000
"""Bytes: about two thousand files."""

# Any run of the tests leaves these, so they are not worth a mention.
_ROUTINE_CACHES = ("__pycache__/", "*.py[co]", ".pytest_cache/", ".DS_Store")
# Many projects do not ignore all of these. A name with no slash is also that of a link to home's.
CACHES = (
    *_ROUTINE_CACHES,
    ".cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".coverage",
    ".eslintcache",
    "*.egg-info/",
    ".venv",
    ".tox/",
    ".nox/",
    "node_modules",
    ".aider*",
    "**/.claude/settings.local.json",
)


class Snapshot(NamedTuple):
    tree: str
    left_out: list[str]
    """What git does not ignore, and the tree does not hold: caches and other repositories."""


class Checkout:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def is_own(self) -> bool:
        """Whether it has a repository to itself, and is no linked worktree."""
        return (self.path / ".git").is_dir()

    @property
    def is_large(self) -> bool:
        index = git_dir(self.path) / "index"
        return index.exists() and index.stat().st_size > _LARGE_INDEX

    def note(self, name: str) -> str | None:
        """Return something that looptk has noted about this checkout; None if it has not."""
        try:
            return os.fsdecode((git_dir(self.path) / f"looptk-{name}").read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def set_note(self, name: str, text: str | None) -> None:
        """Write a note in one step, or with None remove it."""
        file = git_dir(self.path) / f"looptk-{name}"
        if text is None:
            file.unlink(missing_ok=True)
            return
        whole = file.with_name(f"{file.name}.looptk-new")
        whole.write_bytes(os.fsencode(text))
        whole.replace(file)

    def ready(self, preparation: str) -> None:
        """Record that looptk made this checkout, and what it was prepared from."""
        self.set_note("prepared", preparation)
        (git_dir(self.path) / "locked").unlink(missing_ok=True)

    @property
    def preparation(self) -> str | None:
        """What `ready` recorded; None if it is not ready, or looptk did not make it."""
        return self.note("prepared")

    def head(self) -> str | None:
        """Return the commit that is checked out, or None if there is none."""
        commit = git(self.path, "rev-parse", "--verify", "--quiet", "HEAD^{commit}", allow=(1,))
        return commit or None

    @property
    def branch(self) -> str | None:
        head = head_of(git_dir(self.path))
        return head and head.removeprefix(HEADS)

    def switch(
        self, commit: str, branch: str | None = None, files: bool = True, withheld: bool = False
    ) -> None:
        """Put HEAD and the index at `commit`, whatever was under way.

        With `files`, the tracked files follow. `withheld` is for a checkout that is put to a new
        use: the files that `withhold` took off the disk come back, and submodules are reset.
        """
        folder = git_dir(self.path)
        for unfinished in ("rebase-merge", "rebase-apply", "sequencer"):
            shutil.rmtree(folder / unfinished, ignore_errors=True)
        if self.is_own and not branch:
            (folder / "HEAD").write_text(f"{commit}\n")  # what it named may have been pruned
        elif branch and self.branch != branch:
            git(self.path, "symbolic-ref", "HEAD", HEADS + branch)
        elif not branch and self.branch:
            git(self.path, "update-ref", "--no-deref", "HEAD", commit)
        if not files:
            git(self.path, "reset", "--quiet", "--mixed", commit)
            return

        if (folder / "index").exists():
            hidden_edits.reveal(self.path, absent_too=withheld and not is_sparse(self.path))
        git(self.path, "reset", "--quiet", "--hard", commit)
        # Without `force`, what was written in a submodule stays, since no snapshot has it.
        submodules.update(self.path, force=withheld)

    def _ls_files(self, *options: str, env: dict[str, str] | None = None) -> list[str]:
        return split(git(self.path, "ls-files", "-z", *options, env=env))

    def keep_untracked(self, copied: Collection[str] = ()) -> None:
        """Remember what is untracked now as the furniture. `copied` is what came from home."""
        paths = []
        for path in self._ls_files("--others", "--directory"):
            if any(each.startswith(path) and each != path for each in copied):
                paths += self._ls_files("--others", "--", path)  # work may go in that folder too
            else:
                paths.append(path)
        lines = [f"{pattern_for(path)}\n" for path in paths if "__pycache__" not in path]
        self.set_note("furniture", "".join(lines))
        for submodule in self._submodules():
            submodule.keep_untracked()

    @property
    def furniture(self) -> list[str]:
        """A pattern for each thing that was untracked once the checkout had been prepared."""
        return (self.note("furniture") or "").split("\n")[:-1]

    def _submodules(self) -> list["Checkout"]:
        declared = self.declared_submodules()
        if not declared:
            return []
        return [Checkout(self.path / path) for path in self._gitlinks() if path in declared]

    def _gitlinks(self) -> list[str]:
        """Return the paths at which the index names another repository, and there is one."""
        found = []
        for line in self._ls_files("--stage"):
            facts, _, path = line.partition("\t")
            if facts.startswith(f"{SUBMODULE:o} ") and (self.path / path / ".git").exists():
                found.append(path)
        return found

    def clean(self, keep: Collection[str], furniture: bool) -> None:
        """Remove every untracked file, ignored or not, except for the patterns in `keep`.

        With `furniture`, that is kept too.
        """
        if not furniture:
            self.set_note("furniture", None)
        git(self.path, "clean", "-ffdxq", *_exclude(*self.furniture, *keep))
        for submodule in self._submodules():
            submodule.clean(keep, furniture)

    def strays(self, caches: Iterable[str] = (), ignored: bool = False) -> list[str]:
        """Return the untracked files that somebody wrote here; with `ignored`, ignored ones too."""
        if ignored:
            return self._untracked(caches, "--directory", "--no-empty-directory")
        return self._untracked(caches, "--exclude-standard")

    def _untracked(
        self, caches: Iterable[str], *options: str, env: dict[str, str] | None = None
    ) -> list[str]:
        exclusions = _exclude(*CACHES, *caches, *self.furniture)
        return self._ls_files("--others", *options, *exclusions, env=env)

    def ignored(self, caches: Iterable[str]) -> list[str]:
        """Return the files and folders that somebody wrote here and git ignores."""
        visible = set(self.strays(caches))
        one_by_one = [path for path in self._untracked(caches) if path not in visible]
        found = []
        for path in self.strays(caches, ignored=True):
            if path.endswith("/") and any(each.startswith(path) for each in visible):
                found += [each for each in one_by_one if each.startswith(path)]
            elif path not in visible:
                found.append(path)
        return found

    def nested_repositories(self, caches: Iterable[str]) -> list[str]:
        """Return the folders, ignored or not, in which somebody has made or cloned a repository."""
        # git lists another repository as a whole, with a slash, and every other file by itself.
        untracked = [path for path in self._untracked(caches) if path.endswith("/")]
        declared = self.declared_submodules()
        added = [f"{path}/" for path in self._gitlinks() if path not in declared]
        return untracked + added

    def declared_submodules(self) -> list[str]:
        return list(submodules.declared(self.path).values())

    def has_work_in_submodules(self) -> bool:
        """Return whether a submodule has changes or new commits, which a snapshot cannot hold."""
        for submodule in self._submodules():
            if git(submodule.path, "status", "--porcelain", "--untracked-files=no"):
                return True
            if submodule.strays(ignored=True) or submodule.commits_made_here():
                return True
            if submodule.has_work_in_submodules():
                return True
        return False

    def commits_made_here(self) -> set[str]:
        """Return the commits that the reflog says were made in this checkout."""
        reflog = git_dir(self.path) / "logs" / "HEAD"
        if not reflog.exists():
            return set()
        lines = reflog.read_bytes().splitlines()
        return {line.split()[1].decode() for line in lines if b"\tcommit" in line}

    def trees_put_aside(self) -> list[str]:
        """Return the trees of an own repository's stash, and of the commits made in it."""
        commits = list(self.commits_made_here())
        if (git_dir(self.path) / "logs/refs/stash").exists():
            for entry in git(self.path, "stash", "list", "--format=%H %P").splitlines():
                stash, _head, _index, *untracked = entry.split()
                commits += [stash, *untracked]
        if not commits:
            return []
        listing = ("rev-list", "--no-walk", "--ignore-missing", "--format=%T", "--stdin")
        lines = git(self.path, *listing, stdin="\n".join(commits).encode()).splitlines()
        return list(dict.fromkeys(lines[1::2]))  # rev-list puts a header before each

    def withhold(self, patterns: Sequence[str]) -> None:
        """Take tracked files off the disk without git seeing a deletion."""
        if not patterns:
            return
        paths = self._ls_files("--cached", "--ignored", *_exclude(*patterns))
        hidden_edits.hide(self.path, paths)
        for path in paths:
            (self.path / path).unlink(missing_ok=True)

    def snapshot(self, repository: Repository, known: str, caches: Iterable[str] = ()) -> Snapshot:
        """Store what is on disk, through the user's filters, among the scratch objects.

        `known` is a commit of the person's repository that has most of it. Nothing else changes.
        """
        has_own_objects = self.is_own and git_dir(self.path) != repository.common
        borrowed = git_dir(self.path) / "objects" if has_own_objects else None
        with tempfile.TemporaryDirectory(prefix="looptk-index-") as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index", **repository.scratch.writing(borrowed)}
            try:
                shutil.copy2(git_dir(self.path) / "index", env["GIT_INDEX_FILE"])
            except FileNotFoundError:
                git(self.path, "read-tree", "HEAD", env=env)
            hidden_edits.reveal(self.path, env)
            git(self.path, "add", "--update", env=env)

            untracked = self._untracked(caches, "--exclude-standard", env=env)
            # A name that ends in a slash is another repository, which a tree cannot hold.
            new_files = [path for path in untracked if not path.endswith("/")]
            if new_files:
                add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
                git(self.path, *add, stdin=joined(new_files), env=env)
            snapshot = Snapshot(git(self.path, "write-tree", env=env), self._left_out(env))
        if has_own_objects:
            repository.scratch.take(self.path, snapshot.tree, known)
        return snapshot

    def _left_out(self, env: dict[str, str]) -> list[str]:
        options = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
        return self._ls_files(*options, *_exclude(*_ROUTINE_CACHES, *self.furniture), env=env)


def _exclude(*patterns: str) -> list[str]:
    return [f"--exclude={pattern}" for pattern in patterns]
