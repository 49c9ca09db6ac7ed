"""A difference between two trees, path by path."""

from pathlib import Path
from typing import NamedTuple

from looptk.git.command import git, split

FILE, EXECUTABLE, LINK, SUBMODULE, FOLDER = 0o100644, 0o100755, 0o120000, 0o160000, 0o040000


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
        if not self.old or not self.new:
            return "deleted" if self.old else "added"
        if self.new.mode == LINK != self.old.mode:
            return "replaced by a link"
        return "changed" if self.old.oid != self.new.oid else "given another mode"


def staged(checkout: Path, against: str, index: str | None) -> list[Change]:
    """What a commit under way would change. `index` is the file that git named to the hook."""
    options = ("--cached", "--raw", "--no-renames", "--no-abbrev", "--ita-invisible-in-index", "-z")
    fields = split(
        git(
            checkout,
            "diff-index",
            *options,
            against,
            "--",
            env={"GIT_INDEX_FILE": index} if index else {},
        )
    )
    changes = []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = facts.lstrip(":").split()
        changes.append(Change(path, entry(int(old_mode, 8), old), entry(int(new_mode, 8), new)))
    return changes


def unstaged(checkout: Path, env: dict[str, str] | None = None) -> list[str]:
    """Tracked files whose content, through the user's filters, or mode is not as in the index."""
    options = ("--name-only", "--no-renames", "--ignore-submodules", "-O/dev/null", "-z")
    return split(git(checkout, "-c", "diff.autoRefreshIndex=true", "diff", *options, env=env))


def entry(mode: int, oid: str) -> Entry | None:
    return Entry(mode, oid) if mode else None
