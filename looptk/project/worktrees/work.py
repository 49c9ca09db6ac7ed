"""Turns the files in a task's checkout into a commit, less what must never be stored."""

import json
import re
from collections.abc import Sequence

from looptk.git.changes import SUBMODULE, Entry
from looptk.git.checkouts import CACHES, Checkout
from looptk.git.objects import Objects
from looptk.git.repository import pattern_for
from looptk.masking import Mask
from looptk.project.names import AGENT
from looptk.project.project import Project
from looptk.referee import preparation
from looptk.referee.patterns import Patterns

_LEFT_OUT = r'(?m)^Left-out: (".*")$'
_MOST_LISTED = 50


def commit_of(
    project: Project, key: str, checkout: Checkout, parents: Sequence[str], mask: Mask
) -> str:
    """Return a commit of the files as they are, or the first parent if that has them all."""
    objects = project.repository.objects
    parent = parents[0]
    caches = preparation.caches(project.trunk_config())
    snapshot = checkout.snapshot(project.repository, parent, caches)
    tree, dropped = storable(project, checkout, parent, snapshot.tree, mask)
    left_out = sorted({*snapshot.left_out, *dropped})[:_MOST_LISTED]
    if tree == objects.tree(parent):
        is_listed = left_out == left_out_of(objects, parent)
        if is_listed or objects.contains(project.trunk.tip(), parent):
            return parent
    trailers = "".join(f"Left-out: {json.dumps(path)}\n" for path in left_out)
    message = f"Work on {key}\n\n{trailers}".strip() + "\n"
    return objects.draft(tree, list(parents), message, AGENT)


def left_out_of(objects: Objects, work: str) -> list[str]:
    """Return what was in the checkout, and is not in this commit of it."""
    return [json.loads(path) for path in re.findall(_LEFT_OUT, objects.message(work))]


def storable(
    project: Project, checkout: Checkout, parent: str, tree: str, mask: Mask
) -> tuple[str, list[str]]:
    """Return the tree without new files that are nobody's work, and with its secrets masked.

    The paths that were dropped come with it. They are there if `git add` was forced, or if
    .gitignore was changed.
    """
    objects = project.repository.objects
    unwanted = nobodys_work(project, checkout.furniture)
    declared = checkout.declared_submodules()
    edits: dict[str, Entry | None] = {}
    for path, old, new in objects.changes(parent, tree):
        if not new:
            continue
        is_stray_repository = new.mode == SUBMODULE and path not in declared
        if not old and (is_stray_repository or unwanted.match_file(path)):
            edits[path] = None
        elif mask and new.is_file:
            content = objects.blob(new.oid)
            if mask.bytes(content) != content:
                edits[path] = objects.write(mask.bytes(content), new.mode)
    dropped = [unwanted.outermost(path) for path, entry in edits.items() if not entry]
    return objects.edit(tree, edits), dropped


def nobodys_work(project: Project, furniture: Sequence[str] = ()) -> Patterns:
    """Return the patterns of the caches, of the `copy:` files, and of this furniture."""
    config = project.trunk_config()
    copied = preparation.copied_paths(config, project.home.path, whole_folders=True)
    # With no slash at its end, a pattern also matches a link that stands in a folder's place.
    from_home = [pattern_for(path.rstrip("/")) for path in copied]
    return Patterns([*CACHES, *preparation.caches(config), *from_home, *furniture])
