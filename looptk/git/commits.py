"""Commits that reach trunk, made by git itself: libgit2 neither signs nor runs filters."""

from pathlib import Path

from looptk.errors import LooptkError
from looptk.git.command import GitError, git, git_bytes, joined, split
from looptk.text import to_bytes


def require_identity(checkout: Path) -> str:
    try:
        return git(checkout, "var", "GIT_COMMITTER_IDENT").rsplit(" ", 2)[0]
    except GitError:
        raise LooptkError(
            "git does not know who commits here. Run: git config user.name NAME; git config user.email ADDRESS"
        ) from None


def commit(checkout: Path, tree: str, parent: str, message: str) -> str:
    """A commit by the user, signed if the user signs. No ref moves."""
    signs = git(checkout, "config", "--type=bool", "--get", "commit.gpgsign", allow=(1,)) == "true"
    options = ["-S"] if signs else []
    return git(
        checkout,
        "commit-tree",
        *options,
        "-p",
        parent,
        tree,
        stdin=to_bytes(message),
        as_user=signs,
    )


def filtered(checkout: Path, paths: list[str]) -> frozenset[str]:
    """Those of `paths` that git stores through a filter program, such as git-crypt."""
    fields = split(git(checkout, "check-attr", "-z", "--stdin", "filter", stdin=joined(paths)))
    return frozenset(
        path
        for path, value in zip(fields[::3], fields[2::3], strict=True)
        if value != "unspecified"
    )


def smudged(checkout: Path, path: str, oid: str) -> bytes:
    return git_bytes(checkout, "cat-file", "--filters", f"--path={path}", oid)


def cleaned(checkout: Path, path: str, content: bytes) -> str:
    return git(checkout, "hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
