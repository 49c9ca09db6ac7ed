"""Commits that reach trunk, made by git itself: libgit2 neither signs nor runs filters."""

from pathlib import Path

from looptk.errors import LooptkError
from looptk.git.command import GitError, git, git_bytes, joined, split
from looptk.text import to_bytes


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


def commit(checkout: Path, tree: str, parent: str, message: str) -> str:
    """Make a commit by the user, signed if the user signs. No ref moves."""
    signs = git(checkout, "config", "--type=bool", "--get", "commit.gpgsign", allow=(1,)) == "true"
    options = ["-p", parent]
    if signs:
        options.append("-S")
    return git(checkout, "commit-tree", *options, tree, stdin=to_bytes(message), as_user=signs)


def filtered(checkout: Path, paths: list[str]) -> frozenset[str]:
    """Return those of `paths` that git stores through a filter program, such as git-crypt."""
    fields = split(git(checkout, "check-attr", "-z", "--stdin", "filter", stdin=joined(paths)))
    filters = zip(fields[::3], fields[2::3], strict=True)
    return frozenset(path for path, name in filters if name != "unspecified")


def smudged(checkout: Path, path: str, oid: str) -> bytes:
    """Return a blob as git would check it out at this path."""
    return git_bytes(checkout, "cat-file", "--filters", f"--path={path}", oid)


def cleaned(checkout: Path, path: str, content: bytes) -> str:
    """Store content as git would add it from this path, and return the blob's id."""
    return git(checkout, "hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
