"""A repository: where it is, its worktrees and its refs."""

import contextlib
import json
import os
import posixpath
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from looptk.errors import LooptkError
from looptk.git.blobs import Blobs
from looptk.git.command import GitError, git, split

if TYPE_CHECKING:
    from looptk.git.objects import Objects
    from looptk.git.scratch import Scratch

HEADS = "refs/heads/"
ORIGIN = "looptk-origin"
"""The file in the git folder of a repository of looptk's own that holds its Origin."""
_UNDER_WAY = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
_SPECIAL_IN_A_PATTERN = r"([\\*?\[\] ])"
_OUR_EXCLUSIONS = rb"\n# looptk\n(?:(?:.*claims/|.*looptk.*)\n)*"
_LINE_END = r"[\r\n]"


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
        for file, operation in _UNDER_WAY.items():
            if (folder / file).exists():
                return operation
        return None


class Origin(NamedTuple):
    """Whose a checkout of looptk's own is. The fields' names are a stored format."""

    repository: str
    """The git folder of the person's repository."""
    checkout: str
    """Where the checkout was when this was written."""
    task: str
    """The task's key; empty for a checkout that is lent to one use after another."""


def origin_of(folder: Path) -> Origin | None:
    """Return the origin of a git folder; None unless it is one of looptk's own."""
    try:
        return Origin(**json.loads((folder / ORIGIN).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def git_dir(checkout: Path) -> Path:
    """Return the folder that holds a checkout's own index and HEAD."""
    link = checkout / ".git"
    if not link.is_file():
        return link
    target = os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()
    return (checkout / target).resolve()


def head_of(folder: Path) -> str | None:
    """Return the ref that HEAD names in a git folder; None if it is detached or not there."""
    try:
        head = os.fsdecode((folder / "HEAD").read_bytes()).strip()
    except OSError:
        return None
    if not head.startswith("ref: "):
        return None
    return head.removeprefix("ref: ")


def is_sparse(checkout: Path) -> bool:
    """Return whether this is a sparse checkout."""
    return (git_dir(checkout) / "info/sparse-checkout").exists()


class Repository:
    def __init__(self, common: Path, here: Path | None) -> None:
        self.common = common
        """The git folder that all of its worktrees share."""
        self.here = here
        """The root of the worktree in which the command was started."""
        self._blobs = Blobs(common)

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        """Return the repository that a folder is in: from one of looptk's own, the person's."""
        question = ("rev-parse", "--path-format=absolute", "--git-common-dir")
        # Outside a work tree git answers the first question and fails on the second.
        common, *top_level = git(folder, *question, "--show-toplevel", allow=(128,)).split("\n")
        if not common:
            try:
                git(folder, *question)
            except GitError as error:
                # git explains any other failure, such as a repository of another user's, itself.
                if "not a git repository (or any" not in str(error):
                    raise
            raise LooptkError(
                f"{folder} is not in a git repository. Go to your project, or run: git init"
            )
        here = Path(top_level[0]).resolve() if top_level else None
        origin = origin_of(Path(common))
        if not origin:
            return cls(Path(common).resolve(), here)
        if not Path(origin.repository).exists():
            raise LooptkError(
                f"This checkout's repository is no longer at {origin.repository}. "
                "Run looptk in the repository, which reconnects it."
            )
        return cls(Path(origin.repository), here)

    def git(self, *arguments: str | Path, stdin: bytes = b"", allow: tuple[int, ...] = ()) -> str:
        """Run a git command that needs no work tree."""
        return git(self.common, f"--git-dir={self.common}", *arguments, stdin=stdin, allow=allow)

    @cached_property
    def objects(self) -> "Objects":
        # pygit2 takes longer to import than `next` takes to run.
        from looptk.git.objects import Objects

        return Objects(self.common, self.scratch)

    @cached_property
    def scratch(self) -> "Scratch":
        from looptk.git.scratch import Scratch  # late: `next` writes no object

        return Scratch(self.common)

    @contextlib.contextmanager
    def holding(self, oids: Iterable[str]) -> Iterator[None]:
        """Store commits or blobs that looptk has written, for the block to make reachable."""
        oids = list(dict.fromkeys(oids))
        blobs = [oid for oid in oids if self.objects.is_blob(oid)]
        needed = blobs + self.scratch.unreferenced([oid for oid in oids if oid not in blobs])
        if not needed:
            yield
            return
        # Else the pack could be the twin of one that a running `git gc` is about to delete.
        unique = self.objects.write(f"looptk {os.urandom(16).hex()}\n".encode())
        with self.scratch.handed_over([*needed, unique.oid]):
            yield

    def worktrees(self) -> list[Worktree]:
        """Return every worktree that git has on record, the main one first."""
        found = []
        for block in self._worktree_list().split("\n\n"):
            facts = _by_first_word(block)
            if "worktree" in facts and "bare" not in facts:
                found.append(self._worktree(facts))
        return found

    def git_dirs(self) -> list[Path]:
        """Return the git folder of each worktree. Unlike `worktrees`, this starts no process."""
        return [self.common, *(self.common / "worktrees").glob("*")]

    def is_checked_out(self, ref: str) -> bool:
        return any(head_of(folder) == ref for folder in self.git_dirs())

    def _worktree_list(self) -> str:
        # Listing fails for the instant in which another process is adding or removing a worktree.
        for pause in (0.01, 0.05, 0.2):
            try:
                return self.git("worktree", "list", "--porcelain")
            except GitError:
                time.sleep(pause)
        return self.git("worktree", "list", "--porcelain")

    def _worktree(self, facts: dict[str, str]) -> Worktree:
        path = Path(facts["worktree"])
        if path == self.common:
            # git names a submodule's or a separate git folder in place of its checkout.
            path = self._main_checkout()
        branch = None
        if "branch" in facts:
            branch = facts["branch"].removeprefix(HEADS)
        is_born = bool(facts.get("HEAD", "").strip("0"))
        return Worktree(path, branch, is_born, facts.get("locked"))

    def _main_checkout(self) -> Path:
        if self.here and git_dir(self.here) == self.common:
            return self.here
        return (self.common / self.setting("core.worktree")).resolve()

    def setting(self, key: str, *options: str) -> str:
        """Return a value from git's configuration, which is empty if it is not set."""
        return self.git("config", *options, "--get", key, allow=(1,))

    def resolve(self, revision: str) -> str | None:
        """Return the id of the object that a revision names, or None if it names none."""
        oid = self.git("rev-parse", "--verify", "--quiet", "--end-of-options", revision, allow=(1,))
        return oid or None

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Return the refs under these prefixes, each with the id that it points at."""
        listing = self.git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
        return _by_first_word(listing)

    def set_refs(self, values: Mapping[str, str | None]) -> None:
        """Write refs in one transaction; None deletes one."""
        commands = ""
        for ref, value in values.items():
            if value:
                commands += f"update {ref} {value}\n"
            else:
                commands += f"delete {ref}\n"
        with self.holding(filter(None, values.values())):
            self.git("update-ref", "-m", "looptk", "--stdin", stdin=os.fsencode(commands))

    def swap(self, ref: str, old: str, new: str, reason: str) -> None:
        """Move a ref only if it is still at `old`."""
        with self.holding([new]):
            self.git("update-ref", "-m", f"looptk: {reason}", ref, new, old)

    def read(self, revision: str, path: str | None = None) -> bytes | None:
        """Return one blob, or None, for commands too short to be worth importing pygit2."""
        if path is None:
            return self._blobs.read(revision)
        path = posixpath.normpath(path)
        # git takes a leading ./ or ../ to be from the current folder.
        if path.split("/")[0] in ("", ".", ".."):
            return None
        return self._blobs.read(f"{revision}:{path}")

    def files_with(self, commit: str, texts: Iterable[str]) -> list[str]:
        """Return the text files of a commit that hold any of these texts."""
        patterns = os.fsencode("".join(f"{text}\n" for text in texts if text))
        if not patterns:
            return []
        options = ("-I", "-z", "--files-with-matches", "--fixed-strings", "--no-color", "-f", "-")
        arguments = (f"--git-dir={self.common}", "grep", *options, commit, "--")
        env = self.scratch.reading()
        found = split(git(self.common, *arguments, stdin=patterns, env=env, allow=(1,)))
        return [each.removeprefix(f"{commit}:") for each in found]

    def exclude(self, *patterns: str) -> None:
        """Keep looptk's own files out of `git status`, without touching a tracked .gitignore."""
        file = self.common / "info" / "exclude"
        present = []
        if file.exists():
            present = file.read_text(errors="replace").splitlines()
        new_lines = [f"{pattern}\n" for pattern in patterns if pattern not in present]
        if not new_lines:
            return
        file.parent.mkdir(exist_ok=True)
        with file.open("a") as out:
            out.write("\n# looptk\n" + "".join(new_lines))

    def remove_exclusions(self) -> None:
        """Undo `exclude`. Lines that a person has put under looptk's stay."""
        file = self.common / "info" / "exclude"
        if file.exists():
            file.write_bytes(re.sub(_OUR_EXCLUSIONS, b"", file.read_bytes()))


def _by_first_word(lines: str) -> dict[str, str]:
    """Return the rest of each line, by its first word."""
    found = {}
    for line in lines.split("\n"):
        if line:
            word, _, rest = line.partition(" ")
            found[word] = rest
    return found


def pattern_for(path: str) -> str:
    """Return the gitignore pattern that matches this path alone."""
    escaped = re.sub(_SPECIAL_IN_A_PATTERN, r"\\\1", path)
    # A pattern has no way to spell a line end.
    return "/" + re.sub(_LINE_END, "?", escaped)
