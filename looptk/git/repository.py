"""A repository: where it is, its worktrees and its refs."""

import contextlib
import os
import posixpath
import time
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from looptk.errors import LooptkError
from looptk.git.command import GitError, git

if TYPE_CHECKING:
    from looptk.git.blobs import Blobs
    from looptk.git.objects import Objects

HEADS = "refs/heads/"
_UNDER_WAY = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}


class Worktree(NamedTuple):
    path: Path
    branch: str | None
    is_born: bool
    """False on a branch that has no commit yet."""
    locked: str | None = None
    """The reason, if it is locked."""

    @property
    def present(self) -> bool:
        return (self.path / ".git").exists()

    @property
    def under_way(self) -> str | None:
        """The operation that a person has begun here and not finished."""
        folder = git_dir(self.path)
        return next((name for file, name in _UNDER_WAY.items() if (folder / file).exists()), None)


def git_dir(checkout: Path) -> Path:
    """The folder that holds a checkout's own index and HEAD."""
    link = checkout / ".git"
    if link.is_file():
        return _named_by(checkout, link.read_bytes())
    return link


@lru_cache(maxsize=256)
def _named_by(checkout: Path, link: bytes) -> Path:
    return (checkout / os.fsdecode(link).removeprefix("gitdir:").strip()).resolve()


class Repository:
    def __init__(self, common: Path, here: Path | None) -> None:
        self.common = common
        self.here = here
        """The root of the worktree in which the command was started."""
        self._listed: tuple[object, list[Worktree]] = (None, [])

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        question = ("rev-parse", "--path-format=absolute", "--git-common-dir")
        # Outside a work tree git answers the first question and fails on the second.
        common, *here = git(folder, *question, "--show-toplevel", allow=(128,)).split("\n")
        if not common:
            try:
                git(folder, *question)
            except GitError as error:
                if "not a git repository (or any" not in str(error):
                    raise
            raise LooptkError(
                f"{folder} is not in a git repository. Go to your project, or run: git init"
            )
        return cls(Path(common).resolve(), Path(here[0]).resolve() if here else None)

    def git(self, *arguments: str | Path, stdin: bytes = b"", allow: tuple[int, ...] = ()) -> str:
        return git(self.common, f"--git-dir={self.common}", *arguments, stdin=stdin, allow=allow)

    @cached_property
    def objects(self) -> "Objects":
        from looptk.git.objects import Objects

        return Objects(self.common)

    @cached_property
    def _blobs(self) -> "Blobs":
        from looptk.git.blobs import Blobs

        return Blobs(self.common)

    def worktrees(self) -> list[Worktree]:
        """Every worktree that git has on record, the main one first."""
        records, (listed, found) = self._records(), self._listed
        if records != listed:
            found = self._list_worktrees()
            if all(tree.is_born for tree in found) and records == self._records():
                self._listed = (records, found)
        return list(found)

    def _records(self) -> dict[str, bytes]:
        """The files from which git makes that list. While they are the same, it need not be asked again."""
        paths, contents = [f"{self.common}/HEAD", f"{self.common}/reftable/tables.list"], {}
        with contextlib.suppress(OSError):
            for name in os.listdir(folder := f"{self.common}/worktrees"):
                paths += [
                    f"{folder}/{name}/{file}"
                    for file in ("HEAD", "gitdir", "locked", "reftable/tables.list")
                ]
        for path in paths:
            with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
                contents[path] = file.readall()
            if path.endswith("/HEAD") and contents.get(path, b"").strip().isalnum():
                contents[path] = b"detached"
        return contents

    def _list_worktrees(self) -> list[Worktree]:
        found = []
        for block in self._worktree_list().split("\n\n"):
            facts = dict(line.partition(" ")[::2] for line in block.split("\n"))
            if "worktree" in facts and "bare" not in facts:
                path = Path(facts["worktree"])
                if path == self.common:
                    # git names a submodule's or a separate git folder in place of its checkout.
                    own = self.here if self.here and git_dir(self.here) == self.common else None
                    path = own or (self.common / self.setting("core.worktree")).resolve()
                branch = facts["branch"].removeprefix(HEADS) if "branch" in facts else None
                found.append(
                    Worktree(
                        path, branch, bool(facts.get("HEAD", "").strip("0")), facts.get("locked")
                    )
                )
        return found

    def _worktree_list(self) -> str:
        # Listing fails for the instant in which another process is adding or removing a worktree.
        for pause in (0.01, 0.05, 0.2):
            try:
                return self.git("worktree", "list", "--porcelain")
            except GitError:
                time.sleep(pause)
        return self.git("worktree", "list", "--porcelain")

    def setting(self, key: str, *options: str) -> str:
        return self.git("config", *options, "--get", key, allow=(1,))

    def resolve(self, revision: str) -> str | None:
        return (
            self.git("rev-parse", "--verify", "--quiet", "--end-of-options", revision, allow=(1,))
            or None
        )

    def refs(self, *prefixes: str) -> dict[str, str]:
        lines = self.git(
            "for-each-ref", "--format=%(refname) %(objectname)", *prefixes
        ).splitlines()
        return dict(line.partition(" ")[::2] for line in lines)

    def set_refs(self, values: Mapping[str, str | None]) -> None:
        """Write refs in one transaction; None deletes one."""
        lines = (
            f"update {ref} {value}\n" if value else f"delete {ref}\n"
            for ref, value in values.items()
        )
        self.git("update-ref", "-m", "looptk", "--stdin", stdin="".join(lines).encode())

    def swap(self, ref: str, old: str, new: str, reason: str) -> None:
        """Move a ref only if it is still at `old`."""
        self.git("update-ref", "-m", f"looptk: {reason}", ref, new, old)

    def read(self, revision: str, path: str | None = None) -> bytes | None:
        """One blob, for commands too short to be worth importing pygit2."""
        if path is None:
            return self._blobs.read(revision)
        path = posixpath.normpath(
            path
        )  # git takes a leading ./ or ../ to be from the current folder
        return (
            None
            if path.split("/")[0] in ("", ".", "..")
            else self._blobs.read(f"{revision}:{path}")
        )

    def exclude(self, *patterns: str) -> None:
        """Keep looptk's own files out of `git status`, without touching a tracked .gitignore."""
        file = self.common / "info" / "exclude"
        present = file.read_text(errors="replace") if file.exists() else ""
        if missing := [pattern for pattern in patterns if pattern not in present.splitlines()]:
            file.parent.mkdir(exist_ok=True)
            with file.open("a") as out:
                out.write("\n# looptk\n" + "".join(f"{pattern}\n" for pattern in missing))


def pattern_for(path: str) -> str:
    """The gitignore pattern that matches this path alone."""
    return "/" + "".join(
        f"\\{char}" if char in "\\*?[] " else "?" if char in "\r\n" else char for char in path
    )
