"""Commits that reach trunk, made by git itself: libgit2 neither signs nor runs filters."""

from pathlib import Path
from typing import TYPE_CHECKING

from looptk.errors import LooptkError
from looptk.git.command import GitError, git, git_bytes, joined, split
from looptk.text import to_bytes

if TYPE_CHECKING:
    from looptk.git.scratch import Scratch


def require_identity(checkout: Path) -> str:
    """Return the committer's name and address, or raise an error that says how to set them."""
    try:
        identity = git(checkout, "var", "GIT_COMMITTER_IDENT")
    except GitError:
        raise LooptkError(
            "git does not know who commits here. "
            "Run: git config user.name NAME; git config user.email ADDRESS"
        ) from None
    name_and_address, _time, _zone = identity.rsplit(" ", 2)
    return name_and_address


def commit(checkout: Path, scratch: "Scratch", tree: str, parents: list[str], message: str) -> str:
    """Make a commit by the user, signed if the user signs. No ref moves."""
    signs = git(checkout, "config", "--type=bool", "--get", "commit.gpgsign", allow=(1,)) == "true"
    command = ["commit-tree", tree]
    for parent in parents:
        command += ["-p", parent]
    if signs:
        command.append("-S")
    return git(checkout, *command, stdin=to_bytes(message), env=scratch.writing(), as_user=signs)


def filtered(checkout: Path, paths: list[str]) -> frozenset[str]:
    """Return those of `paths` that git stores through a filter program, such as git-crypt."""
    fields = split(git(checkout, "check-attr", "-z", "--stdin", "filter", stdin=joined(paths)))
    filters = zip(fields[::3], fields[2::3], strict=True)
    return frozenset(path for path, name in filters if name != "unspecified")


def smudged(checkout: Path, scratch: "Scratch", path: str, oid: str) -> bytes:
    """Return a blob as git would check it out at this path."""
    command = ("cat-file", "--filters", f"--path={path}", oid)
    return git_bytes(checkout, *command, env=scratch.reading())


def cleaned(checkout: Path, scratch: "Scratch", path: str, content: bytes) -> str:
    """Store content as git would add it from this path, and return the blob's id."""
    command = ("hash-object", "-w", "--stdin", f"--path={path}")
    return git(checkout, *command, stdin=content, env=scratch.writing())


def as_checked_out(
    checkout: Path, revision: str, path: str, index: str | None = None
) -> bytes | None:
    """Return a file's content after the user's filters; None if it is absent or empty."""
    env = {"GIT_INDEX_FILE": index} if index else {}
    name = f"{revision}:{path}"
    return git_bytes(checkout, "cat-file", "--filters", name, env=env, allow=(128,)) or None
