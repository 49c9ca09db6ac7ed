"""A difference between two trees, path by path."""

from pathlib import Path
from typing import NamedTuple

from looptk.git.command import git, split

FILE = 0o100644
EXECUTABLE = 0o100755
LINK = 0o120000
SUBMODULE = 0o160000
FOLDER = 0o040000


class Entry(NamedTuple):
    mode: int
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class Change(NamedTuple):
    """A rename is a deletion and an addition, so that neither end can hide behind the other."""

    path: str
    old: Entry | None
    new: Entry | None

    @property
    def verb(self) -> str:
        """What happened to the path, in words for a message."""
        if not self.old:
            return "added"
        if not self.new:
            return "deleted"
        if self.new.mode == LINK and self.old.mode != LINK:
            return "replaced by a link"
        if self.old.oid == self.new.oid:
            return "given another mode"
        return "changed"


def staged(checkout: Path, against: str, index: str | None) -> list[Change]:
    """Return what a commit under way would change. `index` is the file that git gave the hook."""
    env = {}
    if index:
        env["GIT_INDEX_FILE"] = index
    options = ("--cached", "--raw", "--no-renames", "--no-abbrev", "--ita-invisible-in-index", "-z")
    fields = split(git(checkout, "diff-index", *options, against, "--", env=env))
    changes = []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = facts.lstrip(":").split()
        changes.append(Change(path, _entry(old_mode, old_oid), _entry(new_mode, new_oid)))
    return changes


def _entry(octal_mode: str, oid: str) -> Entry | None:
    mode = int(octal_mode, 8)
    if not mode:
        return None
    return Entry(mode, oid)


def unstaged(checkout: Path, env: dict[str, str] | None = None) -> list[str]:
    """Return the tracked files whose mode or filtered content is not as in the index."""
    options = ("--name-only", "--no-renames", "--ignore-submodules", "-O/dev/null", "-z")
    return split(git(checkout, "-c", "diff.autoRefreshIndex=true", "diff", *options, env=env))
