"""Carries commits between repositories that share no disk."""

import tempfile
from collections.abc import Iterable, Sequence

from looptk.git.command import git_bytes
from looptk.git.repository import Repository


def has(repository: Repository, commit: str) -> bool:
    """Return whether the repository holds this commit."""
    return repository.resolve(f"{commit}^{{commit}}") is not None


def pack(repository: Repository, commits: Sequence[str], known: Iterable[str] = ()) -> bytes:
    """Return a bundle of `commits` for a repository that has those in `known`."""
    basis = [commit for commit in known if has(repository, commit)]
    # `git bundle create` takes only commits that a ref names, and a candidate has none.
    header = ["# v2 git bundle"]
    header += [f"-{commit}" for commit in basis]
    header += [f"{commit} refs/bundle/{number}" for number, commit in enumerate(commits)]

    left_out = [f"^{commit}" for commit in basis]
    packed = git_bytes(
        repository.common,
        f"--git-dir={repository.common}",
        "pack-objects",
        "--revs",
        "--stdout",
        "--quiet",
        stdin=_lines([*commits, *left_out]),
        env=repository.scratch.reading(),
    )
    return _lines(header) + b"\n" + packed


def _lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def unpack(repository: Repository, bundle: bytes) -> None:
    """Store a bundle's objects. No ref moves, whatever the bundle names."""
    with tempfile.NamedTemporaryFile(prefix="looptk-", suffix=".bundle") as file:
        file.write(bundle)
        file.flush()
        repository.git("bundle", "unbundle", file.name)


def unpack_to_scratch(repository: Repository, bundle: bytes) -> None:
    """Store a bundle's objects where the person's `git gc` does not reach them."""
    _header, _, packed = bundle.partition(b"\n\n")
    repository.scratch.unpack(packed)
