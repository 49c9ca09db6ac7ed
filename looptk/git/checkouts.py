"""The linked worktrees that looptk makes: adding, filling, snapshotting and removing them."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from looptk import log
from looptk.git import spare
from looptk.git.changes import SUBMODULE
from looptk.git.command import git, joined, split
from looptk.git.repository import HEADS, Repository, Worktree, git_dir, pattern_for

# git itself records these, so they hold whenever a kill falls.
PREPARING = "looptk is preparing this"
REMOVING = "looptk is removing this"
_UNTRACKED = "?"
_LARGE_INDEX = 200_000
"""Bytes: about two thousand files."""

# Running tests or an agent leaves these behind, and many projects do not ignore them all.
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
        """Register an empty worktree. Callers hold the lock: git cannot add and remove them concurrently."""
        path.parent.mkdir(parents=True, exist_ok=True)
        target = (path, branch) if branch else ("--detach", path, start)
        repository.git(
            "worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", PREPARING, *target
        )
        return cls(path)

    def _note(self, name: str) -> Path:
        return git_dir(self.path) / f"looptk-{name}"

    def ready(self, preparation: str) -> None:
        """Record that looptk made this checkout, and what it was prepared from."""
        self._note("prepared").write_text(preparation)
        (git_dir(self.path) / "locked").unlink(missing_ok=True)

    @property
    def preparation(self) -> str | None:
        """None for a worktree that looptk did not make."""
        note = self._note("prepared")
        return note.read_text() if note.exists() else None

    def head(self) -> str | None:
        return (
            git(self.path, "rev-parse", "--verify", "--quiet", "HEAD^{commit}", allow=(1,)) or None
        )

    @property
    def branch(self) -> str | None:
        head = os.fsdecode((git_dir(self.path) / "HEAD").read_bytes()).strip()
        return head.removeprefix(f"ref: {HEADS}") if head.startswith("ref:") else None

    def switch(
        self, commit: str, branch: str | None = None, files: bool = True, withheld: bool = False
    ) -> None:
        """Put HEAD and the index at `commit`, and with `files` the tracked files too, whatever was under way.

        With `withheld`, those that were taken off the disk come back, for a checkout that is put to a new use.
        """
        folder = git_dir(self.path)
        for unfinished in ("rebase-merge", "rebase-apply", "sequencer"):
            shutil.rmtree(folder / unfinished, ignore_errors=True)
        if branch and self.branch != branch:
            git(self.path, "symbolic-ref", "HEAD", HEADS + branch)
        elif not branch and self.branch:
            git(self.path, "update-ref", "--no-deref", "HEAD", commit)
        if files and (folder / "index").exists():
            self._unhide(
                self._unusual({}), {}, withheld and not (folder / "info/sparse-checkout").exists()
            )
        git(self.path, "reset", "--quiet", "--hard" if files else "--mixed", commit)
        if files and (self.path / ".gitmodules").exists():
            # Trunk's own submodules, which the user has cloned from these same URLs, local ones included.
            update = ("submodule", "--quiet", "update", "--init", "--recursive", "--force")
            git(self.path, "-c", "protocol.file.allow=always", *update)

    def keep_untracked(self) -> None:
        """Remember what is untracked now as the checkout's furniture: neither work to land nor dirt to clean."""
        paths = split(git(self.path, "ls-files", "--others", "--directory", "-z"))
        kept = "".join(f"{pattern_for(path)}\n" for path in paths if "__pycache__" not in path)
        self._note("furniture").write_bytes(os.fsencode(kept))
        for submodule in self._submodules():
            submodule.keep_untracked()

    def _submodules(self) -> list["Checkout"]:
        if not (self.path / ".gitmodules").exists():
            return []
        entries = split(git(self.path, "ls-files", "--stage", "-z"))
        paths = (
            self.path / entry.partition("\t")[2]
            for entry in entries
            if entry.startswith(f"{SUBMODULE:o} ")
        )
        return [Checkout(path) for path in paths if (path / ".git").exists()]

    def _furniture(self) -> list[str]:
        note = self._note("furniture")
        return os.fsdecode(note.read_bytes()).splitlines() if note.exists() else []

    def clean(self, keep: Collection[str], furniture: bool) -> None:
        """Remove every untracked file, ignored or not, but for the patterns in `keep` and, if asked, the furniture."""
        if not furniture:
            self._note("furniture").unlink(missing_ok=True)
        git(
            self.path,
            "clean",
            "-ffdxq",
            *(f"--exclude={pattern}" for pattern in (*self._furniture(), *keep)),
        )
        for submodule in self._submodules():
            submodule.clean(keep, furniture)

    def _exclusions(self, litter: Iterable[str]) -> list[str]:
        return [f"--exclude={pattern}" for pattern in (*LITTER, *litter, *self._furniture())]

    def strays(self, litter: Iterable[str] = (), ignored: bool = False) -> list[str]:
        """Untracked files that somebody wrote here; with `ignored`, those that git ignores too."""
        options = ("--directory", "--no-empty-directory") if ignored else ("--exclude-standard",)
        return split(
            git(self.path, "ls-files", "--others", "-z", *options, *self._exclusions(litter))
        )

    def has_work_in_submodules(self) -> bool:
        """A snapshot cannot hold this work, and a submodule's own repository goes with the checkout."""
        return any(
            git(each.path, "status", "--porcelain", "--untracked-files=no")
            or each.strays(ignored=True)
            or each.has_work_in_submodules()
            for each in self._submodules()
        )

    def ignored(self, litter: Iterable[str]) -> list[str]:
        visible = self.strays(litter)
        return [
            path
            for path in self.strays(litter, ignored=True)
            if not any(each.startswith(path) for each in visible)
        ]

    def withhold(self, patterns: Sequence[str]) -> None:
        """Take tracked files off the disk without git seeing a deletion."""
        options = [f"--exclude={pattern}" for pattern in patterns]
        if paths := options and split(
            git(self.path, "ls-files", "--cached", "--ignored", "-z", *options)
        ):
            git(self.path, "update-index", "--skip-worktree", "-z", "--stdin", stdin=joined(paths))
            for path in paths:
                (self.path / path).unlink(missing_ok=True)

    def snapshot(self, litter: Iterable[str] = ()) -> str:
        """The tree of what is on disk, through the user's filters. Neither the index nor any ref changes."""
        with tempfile.TemporaryDirectory(prefix="looptk-index-") as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            try:
                shutil.copy2(git_dir(self.path) / "index", env["GIT_INDEX_FILE"])
            except FileNotFoundError:
                git(self.path, "read-tree", "HEAD", env=env)
            unusual = self._unusual(
                env, "--others", "--exclude-standard", *self._exclusions(litter)
            )
            self._unhide([(tag, path) for tag, path in unusual if tag != _UNTRACKED], env)
            git(self.path, "add", "--update", env=env)
            # A name that ends in a slash is another repository, which a tree cannot hold.
            if new := [
                path for tag, path in unusual if tag == _UNTRACKED and not path.endswith("/")
            ]:
                add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
                git(self.path, *add, stdin=joined(new), env=env)
            return git(self.path, "write-tree", env=env)

    def _unusual(self, env: dict[str, str], *options: str) -> list[tuple[str, str]]:
        """The tags and paths of `ls-files -v`, less the files that are plainly tracked."""
        listing = git(self.path, "ls-files", "-v", "--cached", "-z", *options, env=env)
        return re.findall(r"\0([^HM\0]) ([^\0]*)", f"\0{listing}")

    def _unhide(
        self, flagged: list[tuple[str, str]], env: dict[str, str], absent_too: bool = False
    ) -> None:
        """Clear the index flags that hide an edit. Files that a sparse checkout leaves out keep theirs."""
        if hidden := [
            path
            for tag, path in flagged
            if absent_too or tag == "h" or os.path.lexists(self.path / path)
        ]:
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                git(self.path, "update-index", flag, "-z", "--stdin", stdin=joined(hidden), env=env)


def is_half_made(worktree: Worktree) -> bool:
    return worktree.locked in (PREPARING, REMOVING)


def _delete(folder: Path, in_background: bool) -> None:
    # rm, because shutil gives up the GIL for each file, and crawls while other lanes are busy.
    trash = folder.parent.parent / ".looptk-trash"
    if in_background:
        # Deleting a large tree takes longer than checking it out did. What a kill leaves here goes the next time.
        with contextlib.suppress(OSError):
            trash.mkdir(exist_ok=True)
            folder.rename(trash / os.urandom(8).hex())
            quiet = subprocess.DEVNULL
            log.run(
                ["sh", "-c", 'rm -rf -- "$0"/* &', trash], stdin=quiet, stdout=quiet, stderr=quiet
            )
    log.run(["rm", "-rf", "--", folder], capture_output=True)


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
        _delete(worktree.path, is_large)
    if worktree.path.exists():
        # git will not drop the record while something else stands at the path.
        for record in (repository.common / "worktrees").glob("*/gitdir"):
            if (record.parent / record.read_text().strip()).resolve() == worktree.path / ".git":
                shutil.rmtree(record.parent)
    else:
        repository.git("worktree", "remove", "--force", "--force", worktree.path)
