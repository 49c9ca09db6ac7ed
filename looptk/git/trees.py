"""Lists, compares and edits pygit2's trees."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping

import pygit2
from pygit2.enums import ObjectType

from looptk.git.changes import FOLDER, Change, Entry


def interned(name: str) -> str:
    """Return the one object that has this text.

    pygit2 never lets go of a name that it is given, so a daemon must keep giving it the same one.
    """
    return sys.intern(str(name))


def entry_of(item: pygit2.Object) -> Entry:
    """Return the mode and id of an item in a tree."""
    return Entry(int(item.filemode or 0), str(item.id))


def _items(tree: pygit2.Tree | None) -> dict[str, pygit2.Object]:
    return {os.fsdecode(item.raw_name or b""): item for item in tree or ()}


def names(tree: pygit2.Tree) -> list[str]:
    return list(_items(tree))


def _as_folder(item: pygit2.Object | None) -> pygit2.Tree | None:
    if isinstance(item, pygit2.Tree):
        return item
    return None


def _as_file(item: pygit2.Object | None) -> Entry | None:
    if item is None or isinstance(item, pygit2.Tree):
        return None
    return entry_of(item)


def files(tree: pygit2.Tree, prefix: str) -> Iterator[tuple[str, Entry]]:
    """Yield the path, after `prefix`, and the entry of all but the folders in a tree."""
    for name, item in _items(tree).items():
        if isinstance(item, pygit2.Tree):
            yield from files(item, f"{prefix}{name}/")
        else:
            yield prefix + name, entry_of(item)


def changes(old: pygit2.Tree | None, new: pygit2.Tree | None, prefix: str = "") -> Iterator[Change]:
    """Yield each path that differs, in no order.

    libgit2's own diff walks into folders that are the same on both sides, which is nearly all of a
    large tree.
    """
    old_items = _items(old)
    new_items = _items(new)
    for name in old_items.keys() | new_items.keys():
        before = old_items.get(name)
        after = new_items.get(name)
        if before is not None and after is not None and entry_of(before) == entry_of(after):
            continue
        yield from changes(_as_folder(before), _as_folder(after), f"{prefix}{name}/")
        change = Change(prefix + name, _as_file(before), _as_file(after))
        if change.old or change.new:
            yield change


def edited(
    target: pygit2.Odb, tree: pygit2.Tree | None, entries: Mapping[str, Entry | None]
) -> str | None:
    """Write the tree with these paths set, or removed where None. Return None if it is empty."""
    items = _items(tree)
    here: dict[str, Entry | None] = {}
    in_folders: dict[str, dict[str, Entry | None]] = defaultdict(dict)
    for path, entry in entries.items():
        name, _, rest = path.partition("/")
        if rest:
            in_folders[name][rest] = entry
        else:
            here[name] = entry

    for name, inner_entries in in_folders.items():
        old_folder = _as_folder(items.get(name))
        new_folder = edited(target, old_folder, inner_entries)
        if new_folder:
            here[name] = Entry(FOLDER, new_folder)
        elif old_folder is not None:
            # The emptied folder goes, unless a file takes its place.
            here.setdefault(name, None)

    wanted = {name: entry_of(item) for name, item in items.items()} | here
    kept = {name: entry for name, entry in wanted.items() if entry}
    if not kept:
        return None
    return written(target, kept)


def written(target: pygit2.Odb, entries: Mapping[str, Entry]) -> str:
    """Store one folder's tree. pygit2's own builder takes no name that is not UTF-8."""
    records = {}
    for name, entry in entries.items():
        spelled = os.fsencode(name)
        # git sorts a folder as if its name ended in a slash.
        position = spelled + b"/" if entry.mode == FOLDER else spelled
        records[position] = b"%o %s\0%s" % (entry.mode, spelled, bytes.fromhex(entry.oid))
    content = b"".join(records[position] for position in sorted(records))
    return str(target.write(ObjectType.TREE, content))
