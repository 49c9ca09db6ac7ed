"""Changes to closed files that cannot move the bar, and so may land."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from looptk.referee.edited import Edited
from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

_FETCHES_SOMETHING = r"://|git[+@]|checksum|integrity|hash|resolution|\bh1:"
_VERSION = r"\d+\.\d+[\w.+-]*"


def follows_the_manifests(lock: Edited, manifests: Sequence[Edited]) -> bool:
    """Return whether a lock file only records what changed manifests say, and fetches nothing new.

    That is a dependency inside the workspace, one that was dropped, or the project's own version.
    """
    if not manifests or not lock.old or not lock.new:
        return False
    added = "\n".join(lock.added)
    stated = {version for each in manifests for version in re.findall(_VERSION, each.new)}
    return not re.search(_FETCHES_SOMETHING, added) and set(re.findall(_VERSION, added)) <= stated


def changes_only_benchmarks(file: Edited) -> bool:
    """Return whether a Go test file is as it was, but for what only `go test -bench` runs."""
    if "func Benchmark" not in file.old + file.new:
        return False
    old = trees.parse(Grammar.GO, file.old)
    new = trees.parse(Grammar.GO, file.new)
    if old.has_error or new.has_error or _constraints(old) != _constraints(new):
        return False
    # Another package under an old name, or one imported for its effects, would reach the tests.
    changed_imports = _imports(old) ^ _imports(new)
    names = [each.strip('"').rpartition("/")[2] for each in changed_imports]
    are_plain = all(re.fullmatch(r'"[^."]+"', each) for each in changed_imports)
    return are_plain and len(names) == len(set(names)) and _the_rest(old) == _the_rest(new)


def _constraints(root: "Node") -> list[str]:
    comments = [trees.text(comment) for comment in trees.comments(root)]
    return [each for each in comments if re.match(r"//go:|// \+build", each)]


def _imports(root: "Node") -> set[str]:
    return {trees.spelled([spec]) for spec in trees.find(root, "import_spec")}


def _the_rest(root: "Node") -> list[str]:
    """Return each other declaration, comments and all: an example's output is one."""
    return [
        trees.text(node)
        for node in trees.parts(root)
        if node.type not in ("import_declaration", "package_clause") and not _is_a_benchmark(node)
    ]


def _is_a_benchmark(node: "Node") -> bool:
    is_a_function = node.type == "function_declaration"
    takes_b = "testing.B" in trees.field_text(node, "parameters")
    return is_a_function and takes_b and trees.field_text(node, "name").lower().startswith("bench")
