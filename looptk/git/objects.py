"""Reads, diffs and merges of git's objects, in memory, through pygit2.

What is written here goes among the scratch objects, and not into the person's repository.
"""

import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

import pygit2
from pygit2 import IndexEntry
from pygit2.enums import ObjectType

from looptk.errors import LooptkError
from looptk.git import trees
from looptk.git.changes import FILE, FOLDER, Change, Entry
from looptk.git.command import git_bytes
from looptk.git.scratch import Scratch
from looptk.text import printable

_BEFORE_ANY_OTHER = 100
"""libgit2 writes to the store with the highest priority."""


class Objects:
    def __init__(self, common: Path, scratch: Scratch) -> None:
        self._common = common
        self._scratch = scratch
        self._threads = threading.local()

    @property
    def _store(self) -> pygit2.Repository:
        """This thread's handle on the repository, since libgit2's must not be shared."""
        if not hasattr(self._threads, "store"):
            try:
                self._threads.store = pygit2.Repository(str(self._common))
            except pygit2.GitError as error:
                raise LooptkError(
                    f"libgit2 cannot open {self._common}: {error}. "
                    "SHA-256 and reftable repositories are not supported: "
                    "work in a clone made with --ref-format=files from a SHA-1 repository."
                ) from None
            self._threads.store.odb.add_backend(self._scratch_backend(), _BEFORE_ANY_OTHER)
        store: pygit2.Repository = self._threads.store
        return store

    @property
    def _new_objects(self) -> pygit2.Odb:
        """The scratch objects alone. `_store` would skip one that the person's has as garbage."""
        if not hasattr(self._threads, "new_objects"):
            self._threads.new_objects = pygit2.Odb()
            self._threads.new_objects.add_backend(self._scratch_backend(), _BEFORE_ANY_OTHER)
        new_objects: pygit2.Odb = self._threads.new_objects
        return new_objects

    def _scratch_backend(self) -> pygit2.OdbBackend:
        usual_compression = -1
        return pygit2.OdbBackendLoose(str(self._scratch.made()), usual_compression, False)

    def has(self, oid: str) -> bool:
        """Return whether an object is there. The person may have pruned one that no ref held."""
        return oid in self._store.odb

    def is_blob(self, oid: str) -> bool:
        return self._store.odb.read_header(oid)[0] == ObjectType.BLOB

    def size(self, oid: str) -> int:
        """Return an object's size in bytes, without reading it."""
        if not self.has(oid):  # as in a partial clone
            return len(self.blob(oid))
        return self._store.odb.read_header(oid)[1]

    def commit_named(self, abbreviation: str) -> str | None:
        """Return the commit whose id starts so; None unless there is just one."""
        try:
            found = self._store.get(abbreviation)
        except (ValueError, pygit2.GitError):
            return None
        return str(found.id) if isinstance(found, pygit2.Commit) else None

    def message(self, commit: str) -> str:
        return self._store[commit].peel(pygit2.Commit).raw_message.decode(errors="replace")

    def _tree(self, revision: str) -> pygit2.Tree:
        return self._store[revision].peel(pygit2.Tree)

    def ref(self, name: str) -> str | None:
        """Return the id that a ref points at, or None if there is no such ref."""
        found = self._store.references.get(trees.interned(name))
        if found is None:
            return None
        return str(found.resolve().target)

    def stored(self, ref: str) -> bytes | None:
        """Return the blob that a ref points at, or None if there is no such ref."""
        oid = self.ref(ref)
        if not oid:
            return None
        return self.blob(oid)

    def tree(self, revision: str) -> str:
        """Return the id of a revision's tree."""
        return str(self._tree(revision).id)

    def blob(self, oid: str) -> bytes:
        """Return a blob's content."""
        found = self._store.get(oid)
        if isinstance(found, pygit2.Blob):
            return found.data
        # A partial clone fetches a missing blob on demand, which only git can do.
        return git_bytes(self._common, f"--git-dir={self._common}", "cat-file", "blob", oid)

    def entry(self, revision: str, path: str) -> Entry | None:
        """Return what a revision has at a path, or None if it has nothing there."""
        try:
            found = self._tree(revision)[trees.interned(path)]
        except (KeyError, ValueError, pygit2.GitError):
            return None
        return trees.entry_of(found)

    def read(self, revision: str, path: str) -> bytes | None:
        """Return a file's content, or None if the path is missing, a link or a folder."""
        found = self.entry(revision, path)
        if not found or not found.is_file:
            return None
        return self.blob(found.oid)

    def files(self, revision: str, under: str = "") -> Iterator[tuple[str, Entry]]:
        """Yield the path and entry of each file, link and submodule, or of those under a folder."""
        if not under:
            yield from trees.files(self._tree(revision), "")
            return
        folder = self.entry(revision, under)
        if folder and folder.mode == FOLDER:
            yield from trees.files(self._tree(folder.oid), f"{under}/")

    def names_in(self, revision: str, folder: str) -> list[str]:
        """Return the names in one folder; the empty path is the root."""
        if not folder:
            return trees.names(self._tree(revision))
        found = self.entry(revision, folder)
        if not found or found.mode != FOLDER:
            return []
        return trees.names(self._tree(found.oid))

    def write(self, content: bytes, mode: int = FILE) -> Entry:
        """Store a blob, and return an entry for it."""
        return Entry(mode, str(self._new_objects.write(ObjectType.BLOB, content)))

    def edit(self, revision: str, entries: Mapping[str, Entry | None]) -> str:
        """Return the tree of `revision` with these paths set, or removed where None."""
        if not entries:
            return self.tree(revision)
        tree = trees.edited(self._new_objects, self._tree(revision), entries)
        return tree or trees.written(self._new_objects, {})

    def changes(self, old: str, new: str) -> list[Change]:
        """Return what differs between two revisions, in order of path."""
        found = trees.changes(self._tree(old), self._tree(new))
        return sorted(found, key=lambda change: change.path)

    def edits(self, old: str, new: str) -> dict[str, Entry | None]:
        """Return the entries with which `edit` makes `new` of `old`."""
        return {change.path: change.new for change in self.changes(old, new)}

    def patch(self, old: str, new: str) -> str:
        """Return the difference between two revisions as `git diff` prints it."""
        self._fetch(self.changes(old, new))
        diff = self._tree(old).diff_to_tree(self._tree(new))
        diff.find_similar()
        return "".join(patch.data.decode(errors="replace") for patch in diff if patch)

    def _fetch(self, changes: list[Change]) -> None:
        """Have git fetch those of the changes' blobs that a partial clone lacks."""
        for change in changes:
            for side in (change.old, change.new):
                if side and side.is_file and side.oid not in self._store:
                    self.blob(side.oid)

    def merge_base(self, one: str, other: str) -> str | None:
        """Return the nearest common ancestor of two commits, or None if they have none."""
        found = self._store.merge_base(one, other)
        if found is None:
            return None
        return str(found)

    def contains(self, tip: str, commit: str) -> bool:
        """Return whether a commit is `tip` or one of its ancestors."""
        return self.has(commit) and self.merge_base(tip, commit) == commit

    def merge(self, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
        """Merge three ways, and return the tree and the paths in conflict.

        In the tree, those paths hold conflict markers where they can.
        """
        our_changes = self.changes(base, ours)
        their_changes = self.changes(base, theirs)
        if not _overlap(our_changes, their_changes):
            return self.edit(ours, {change.path: change.new for change in their_changes}), []

        self._fetch(our_changes + their_changes)
        index = self._store.merge_trees(self._tree(base), self._tree(ours), self._tree(theirs))
        conflicts: dict[str, Entry | None] = {}
        for ancestor, our_side, their_side in list(index.conflicts or ()):
            path = next(side.path for side in (their_side, our_side, ancestor) if side)
            conflicts[path] = self._in_conflict(ancestor, our_side, their_side)
            del index.conflicts[path]
        without_conflicts = str(index.write_tree(self._store))
        return self.edit(without_conflicts, conflicts), sorted(conflicts)

    def _in_conflict(
        self, ancestor: IndexEntry | None, ours: IndexEntry | None, theirs: IndexEntry | None
    ) -> Entry | None:
        """Return what stands for a conflict: the file with markers, else theirs, else ours."""
        if ours and theirs:
            marked = self._with_markers(ancestor, ours, theirs)
            if marked:
                return self.write(marked, int(theirs.mode))
        kept = theirs or ours
        if not kept:
            return None
        return Entry(int(kept.mode), str(kept.id))

    def _with_markers(
        self, ancestor: IndexEntry | None, ours: IndexEntry, theirs: IndexEntry
    ) -> bytes | None:
        try:
            merged = self._store.merge_file_from_index(ancestor, ours, theirs)
        except (UnicodeDecodeError, RuntimeError, KeyError, pygit2.GitError):
            return None  # binary, or a submodule
        if not merged or not merged.contents:
            return None
        return merged.contents.encode()

    def draft(self, tree: str, parents: list[str], message: str, author: tuple[str, str]) -> str:
        """Make an unsigned commit for looptk's own bookkeeping. It never reaches trunk."""
        who = pygit2.Signature(*author)
        oids = [pygit2.Oid(hex=parent) for parent in dict.fromkeys(parents)]
        text = printable(message)
        return str(self._store.create_commit(None, who, who, text, pygit2.Oid(hex=tree), oids))

    def parents(self, commit: str) -> list[str]:
        return [str(oid) for oid in self._store[commit].peel(pygit2.Commit).parent_ids]

    def variant(self, commit: str, tree: str, parents: list[str]) -> str:
        """Make a commit that is like another, but for its tree and its parents."""
        like = self._store[commit].peel(pygit2.Commit)
        oids = [pygit2.Oid(hex=parent) for parent in parents]
        made = self._store.create_commit(
            None, like.author, like.committer, like.raw_message, pygit2.Oid(hex=tree), oids
        )
        return str(made)


def _overlap(ours: list[Change], theirs: list[Change]) -> bool:
    """Return whether both sides change one path, or one changes a path inside the other's."""
    our_paths = {change.path for change in ours}
    their_paths = {change.path for change in theirs}
    return _any_within(our_paths, their_paths) or _any_within(their_paths, our_paths)


def _any_within(paths: set[str], others: set[str]) -> bool:
    for path in paths:
        while path:
            if path in others:
                return True
            path = path.rpartition("/")[0]
    return False
