"""Keeps a claim's cell from coming back, as a conflict, when the person pops a stash.

A stash made during a claim by hand holds the cell, on the very line that the landing changes. The
stash itself is never altered. `git replace` shows git a version of it that lacks the cell.
"""

import contextlib

from looptk.errors import FileError
from looptk.git.objects import Objects
from looptk.git.repository import Repository
from looptk.project.names import STASHES
from looptk.state import claims
from looptk.state.backlog import Backlog

_REPLACEMENTS = "refs/replace/"


def hide_claim(repository: Repository, path: str, name: str) -> None:
    """Have git see each stash without this row's claim."""
    objects = repository.objects
    for stash in _entries(repository):
        seen = objects.ref(_REPLACEMENTS + stash) or stash
        base, *others = objects.parents(seen)
        # The second parent holds what was staged.
        parents = [base, *(_without_claim(objects, each, base, path, name) for each in others)]
        cleaned = _without_claim(objects, seen, base, path, name)
        if cleaned != seen or parents != objects.parents(seen):
            version = objects.variant(seen, objects.tree(cleaned), parents)
            repository.set_refs({_REPLACEMENTS + stash: version, STASHES + stash: version})


def forget_dropped(repository: Repository) -> None:
    """Remove looptk's replacements of the stashes that are gone."""
    replaced = {ref.removeprefix(STASHES) for ref in repository.refs(STASHES)}
    if not replaced:
        return
    for stash in replaced.difference(_entries(repository)):
        repository.set_refs({_REPLACEMENTS + stash: None, STASHES + stash: None})


def forget_all(repository: Repository) -> None:
    for ref in repository.refs(STASHES):
        repository.set_refs({_REPLACEMENTS + ref.removeprefix(STASHES): None, ref: None})


def _entries(repository: Repository) -> list[str]:
    return repository.git("rev-list", "--walk-reflogs", "refs/stash", "--", allow=(128,)).split()


def _without_claim(objects: Objects, commit: str, base: str, path: str, name: str) -> str:
    entry = objects.entry(commit, path)
    if not entry or not entry.is_file or entry == objects.entry(base, path):
        return commit
    stashed = objects.blob(entry.oid)
    cleaned = claims.without(stashed, path, name)
    if cleaned == stashed:
        return commit
    original = objects.read(base, path)
    if original and cleaned == _with_the_claims_column(original, path):
        cleaned = original
    tree = objects.edit(commit, {path: objects.write(cleaned, entry.mode)})
    return objects.variant(commit, tree, objects.parents(commit))


def _with_the_claims_column(data: bytes, path: str) -> bytes:
    """Return the CSV as a claim leaves it: with a column for claims, if it had none."""
    with contextlib.suppress(FileError):
        table = Backlog(data, path).table
        if claims.COLUMN not in table.columns:
            return table.with_column(claims.COLUMN)
    return data
