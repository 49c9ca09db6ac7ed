"""A repository: where it is, its worktrees and its refs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.errors import LooptkError
from looptk.git.command import GitError, git, git_bytes

if TYPE_CHECKING:
    from looptk.git.objects import Objects

HEADS = "refs/heads/"
_UNDER_WAY = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}


@dataclass(frozen=True)
class Worktree:
    path: Path
    head: str
    branch: str | None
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
        return (checkout / link.read_text(errors="surrogateescape").removeprefix("gitdir:").strip()).resolve()
    return link


class Repository:
    def __init__(self, common: Path, here: Path | None) -> None:
        self.common = common
        self.here = here
        """The root of the worktree in which the command was started."""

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
            raise LooptkError(f"{folder} is not in a git repository. Go to your project, or run: git init")
        return cls(Path(common).resolve(), Path(here[0]).resolve() if here else None)

    def git(self, *arguments: str | Path, stdin: bytes = b"", allow: tuple[int, ...] = ()) -> str:
        return git(self.common, f"--git-dir={self.common}", *arguments, stdin=stdin, allow=allow)

    @cached_property
    def objects(self) -> "Objects":
        from looptk.git.objects import Objects

        return Objects(self.common)

    def worktrees(self) -> list[Worktree]:
        """Every worktree that git has on record, the main one first."""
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
                found.append(Worktree(path, facts.get("HEAD", ""), branch, facts.get("locked")))
        return found

    def _worktree_list(self) -> str:
        import time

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
        return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", revision, allow=(1,)) or None

    def refs(self, *prefixes: str) -> dict[str, str]:
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).splitlines()
        return dict(line.partition(" ")[::2] for line in lines)

    def set_refs(self, values: Mapping[str, str | None]) -> None:
        """Write refs in one transaction; None deletes one."""
        lines = (f"update {ref} {value}\n" if value else f"delete {ref}\n" for ref, value in values.items())
        self.git("update-ref", "-m", "looptk", "--stdin", stdin="".join(lines).encode())

    def swap(self, ref: str, old: str, new: str, reason: str) -> None:
        """Move a ref only if it is still at `old`."""
        self.git("update-ref", "-m", f"looptk: {reason}", ref, new, old)

    def read(self, revision: str, path: str | None = None) -> bytes | None:
        """One blob, for commands too short to be worth importing pygit2."""
        name = revision if path is None else f"{revision}:{path}"
        answer = git_bytes(self.common, f"--git-dir={self.common}", "cat-file", "--batch", stdin=name.encode() + b"\n")
        header, _, content = answer.partition(b"\n")
        return content[:-1] if header.split()[1:2] == [b"blob"] else None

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
    return "/" + "".join(f"\\{char}" if char in "\\*?[] " else "?" if char in "\r\n" else char for char in path)
