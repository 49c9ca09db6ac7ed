"""Carries commits between repositories that share no disk."""

import tempfile
from collections.abc import Iterable, Sequence

from looptk.git.command import git_bytes
from looptk.git.repository import Repository


def has(repository: Repository, commit: str) -> bool:
    return repository.resolve(f"{commit}^{{commit}}") is not None


def pack(repository: Repository, commits: Sequence[str], known: Iterable[str] = ()) -> bytes:
    """A bundle of `commits` for a repository that has those in `known`."""
    basis = [commit for commit in known if has(repository, commit)]
    # `git bundle create` takes only commits that a ref names, and a candidate has none.
    header = ["# v2 git bundle", *(f"-{commit}" for commit in basis)]
    header += [f"{commit} refs/bundle/{number}" for number, commit in enumerate(commits)]
    revisions = "".join(f"{line}\n" for line in (*commits, *(f"^{commit}" for commit in basis)))
    command = (
        f"--git-dir={repository.common}",
        "pack-objects",
        "--revs",
        "--thin",
        "--stdout",
        "--quiet",
    )
    return "\n".join([*header, "", ""]).encode() + git_bytes(
        repository.common, *command, stdin=revisions.encode()
    )


def unpack(repository: Repository, bundle: bytes) -> None:
    """Store the objects. No ref moves, whatever the bundle names."""
    with tempfile.NamedTemporaryFile(prefix="looptk-", suffix=".bundle") as file:
        file.write(bundle)
        file.flush()
        repository.git("bundle", "unbundle", file.name)
