"""Reads, diffs and merges of git's objects, in memory, through pygit2."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import pygit2
from pygit2.enums import FileMode

from looptk.errors import LooptkError
from looptk.git.changes import FILE, FOLDER, Change, Entry
from looptk.git.command import git_bytes


class Objects:
    def __init__(self, common: Path) -> None:
        self._common = common
        self._threads = threading.local()

    @property
    def _store(self) -> pygit2.Repository:
        """libgit2's handles must not be shared between threads."""
        if not hasattr(self._threads, "store"):
            try:
                self._threads.store = pygit2.Repository(str(self._common))
            except pygit2.GitError as error:
                raise LooptkError(
                    f"libgit2 cannot open {self._common}: {error}. SHA-256 and reftable repositories are not "
                    "supported: work in a clone made with --ref-format=files from a SHA-1 repository."
                ) from None
        store: pygit2.Repository = self._threads.store
        return store

    def _tree(self, revision: str) -> pygit2.Tree:
        return self._store[revision].peel(pygit2.Tree)

    def ref(self, name: str) -> str | None:
        found = self._store.references.get(_shared(name))
        return None if found is None else str(found.resolve().target)

    def stored(self, ref: str) -> bytes | None:
        """The blob that a ref points at."""
        oid = self.ref(ref)
        return self.blob(oid) if oid else None

    def tree(self, revision: str) -> str:
        return str(self._tree(revision).id)

    def blob(self, oid: str) -> bytes:
        found = self._store.get(oid)
        if isinstance(found, pygit2.Blob):
            return found.data
        # A partial clone fetches a missing blob on demand, which only git can do.
        return git_bytes(self._common, f"--git-dir={self._common}", "cat-file", "blob", oid)

    def entry(self, revision: str, path: str) -> Entry | None:
        try:
            found = self._tree(revision)[_shared(path)]
        except (KeyError, ValueError, pygit2.GitError):
            return None
        return Entry(int(found.filemode or 0), str(found.id))

    def read(self, revision: str, path: str) -> bytes | None:
        found = self.entry(revision, path)
        return self.blob(found.oid) if found and found.is_file else None

    def files(self, revision: str, under: str = "") -> Iterator[tuple[str, Entry]]:
        top = self.entry(revision, under) if under else Entry(FOLDER, self.tree(revision))
        for item in self._tree(top.oid) if top and top.mode == FOLDER else ():
            path = f"{under}/{_name(item)}".lstrip("/")
            if item.filemode == FOLDER:
                yield from ((f"{path}/{name}", found) for name, found in self.files(str(item.id)))
            else:
                yield path, Entry(int(item.filemode or 0), str(item.id))

    def write(self, content: bytes, mode: int = FILE) -> Entry:
        return Entry(mode, str(self._store.create_blob(content)))

    def edit(self, revision: str, entries: Mapping[str, Entry | None]) -> str:
        """The tree of `revision` with these paths set, or removed where None."""
        return str(self._edited(self._tree(revision), entries) or self._store.TreeBuilder().write())

    def _edited(
        self, tree: pygit2.Tree | None, entries: Mapping[str, Entry | None]
    ) -> pygit2.Oid | None:
        builder = self._store.TreeBuilder() if tree is None else self._store.TreeBuilder(tree)
        here: dict[str, Entry | None] = {}
        below: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, value in entries.items():
            name, _, rest = path.partition("/")
            (below[_shared(name)] if rest else here)[_shared(rest or name)] = value
        for name, inner in below.items():
            old = builder.get(name)
            folder = old if isinstance(old, pygit2.Tree) else None
            if edited := self._edited(folder, inner):
                here[name] = Entry(FOLDER, str(edited))
            elif folder is not None:
                here.setdefault(name, None)
        for name, value in here.items():
            if value:
                builder.insert(name, pygit2.Oid(hex=value.oid), FileMode(value.mode))
            elif builder.get(name) is not None:
                builder.remove(name)
        return builder.write() if len(builder) else None

    def changes(self, old: str, new: str) -> list[Change]:
        return sorted(
            self._changes(self._tree(old), self._tree(new), ""), key=lambda change: change.path
        )

    def _changes(
        self, old: pygit2.Tree | None, new: pygit2.Tree | None, prefix: str
    ) -> Iterator[Change]:
        # libgit2's own diff walks into folders that are the same on both sides, which is nearly all of a large tree.
        before, after = ({_name(item): item for item in tree or ()} for tree in (old, new))
        for name in before.keys() | after.keys():
            sides = before.get(name), after.get(name)
            entries = [
                None if side is None else Entry(int(side.filemode or 0), str(side.id))
                for side in sides
            ]
            if entries[0] == entries[1]:
                continue
            folders = [side if isinstance(side, pygit2.Tree) else None for side in sides]
            if folders != [None, None]:
                yield from self._changes(folders[0], folders[1], f"{prefix}{name}/")
            files = [each if each and each.mode != FOLDER else None for each in entries]
            if any(files):
                yield Change(prefix + name, files[0], files[1])

    def patch(self, old: str, new: str) -> str:
        self._fetch(self.changes(old, new))
        diff = self._tree(old).diff_to_tree(self._tree(new))
        diff.find_similar()
        return "".join(patch.data.decode(errors="replace") for patch in diff if patch)

    def _fetch(self, changes: list[Change]) -> None:
        for side in (side for change in changes for side in (change.old, change.new)):
            if side and side.is_file and side.oid not in self._store:
                self.blob(side.oid)

    def merge_base(self, one: str, other: str) -> str | None:
        found = self._store.merge_base(one, other)
        return None if found is None else str(found)

    def contains(self, tip: str, commit: str) -> bool:
        return self.merge_base(tip, commit) == commit

    def merge(self, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
        """A three-way merge: its tree, and the paths in conflict, which hold conflict markers where they can."""
        mine, others = self.changes(base, theirs), self.changes(base, ours)
        touched = {part for change in others for part in _with_parents(change.path)}
        paths = {change.path for change in others}
        if not any(
            change.path in touched or paths.intersection(_with_parents(change.path))
            for change in mine
        ):
            return self.edit(ours, {change.path: change.new for change in mine}), []
        self._fetch(mine + others)
        index = self._store.merge_trees(self._tree(base), self._tree(ours), self._tree(theirs))
        unsettled: dict[str, Entry | None] = {}
        for ancestor, left, right in list(index.conflicts or ()):
            path = next(side.path for side in (right, left, ancestor) if side)
            kept = right or left
            unsettled[path] = Entry(int(kept.mode), str(kept.id)) if kept else None
            if left and right and (marked := self._marked(ancestor, left, right)):
                unsettled[path] = self.write(marked, int(right.mode))
            del index.conflicts[path]
        return self.edit(str(index.write_tree(self._store)), unsettled), sorted(unsettled)

    def _marked(
        self, ancestor: pygit2.IndexEntry | None, ours: pygit2.IndexEntry, theirs: pygit2.IndexEntry
    ) -> bytes | None:
        try:
            merged = self._store.merge_file_from_index(ancestor, ours, theirs)
        except (UnicodeDecodeError, RuntimeError, KeyError, pygit2.GitError):
            return None  # binary, or a submodule
        return merged.contents.encode() if merged and merged.contents else None

    def draft(self, tree: str, parents: list[str], message: str, author: tuple[str, str]) -> str:
        """An unsigned commit for looptk's own bookkeeping. It never reaches trunk."""
        who = pygit2.Signature(*author)
        oids = [pygit2.Oid(hex=parent) for parent in dict.fromkeys(parents)]
        return str(self._store.create_commit(None, who, who, message, pygit2.Oid(hex=tree), oids))


def _shared(name: str) -> str:
    """pygit2 never lets go of a name that it is given, so a daemon must keep giving it the same object."""
    return sys.intern(str(name))


def _name(item: pygit2.Object) -> str:
    return os.fsdecode(item.raw_name or b"")


def _with_parents(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
