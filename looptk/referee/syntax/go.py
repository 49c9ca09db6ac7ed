"""What a Go file declares."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from looptk.referee.syntax import fallback, trees
from looptk.referee.syntax.trees import Definition, Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

STRINGS = ("interpreted_string_literal", "raw_string_literal")


class Outline(NamedTuple):
    package: str
    """Empty if the file has no package clause."""
    functions: list[str]
    """In the order of the source, without methods and generic functions."""


def outline(source: str) -> Outline:
    """Return a file's package and its functions."""
    root = trees.parse(Grammar.GO, source)
    package = ""
    for node in root.children:
        if node.type == "package_clause":
            package = "".join(trees.tokens(trees.parts(node)))
    functions = [function.name for function in _functions(root)]
    if root.has_error:
        package = package or fallback.go_package(source)
        functions += fallback.go_functions(source)
    return Outline(package, list(dict.fromkeys(functions)))


def module_in(manifest: str) -> str:
    """Return the path of the module that a go.mod declares."""
    found = re.search(r'(?m)^\s*module\s+"?([^\s"]+)', manifest)
    return found[1] if found else ""


def definitions(source: str) -> list[Definition]:
    """Return the file's functions."""
    return _functions(trees.parse(Grammar.GO, source))


def _functions(root: Node) -> list[Definition]:
    return [
        trees.definition(trees.field_text(node, "name"), node)
        for node in root.children
        if node.type == "function_declaration" and not node.child_by_field_name("type_parameters")
    ]


def string_value(node: Node) -> str:
    """Return the text between a string's quotes, or an empty string for any other node."""
    return trees.text(node)[1:-1] if node.type in STRINGS else ""


def names_of_import(root: Node, path: str) -> set[str]:
    """Return the names by which the file may refer to a package."""
    names = {path.rpartition("/")[2]}
    for spec in trees.find(root, "import_spec"):
        alias = trees.field_text(spec, "name")
        if alias and trees.field_text(spec, "path")[1:-1] == path:
            names.add(alias)
    return names


def statement_of(node: Node) -> Node:
    """Return the statement or declaration that a node is part of."""
    for parent in trees.ancestors(node):
        if parent.type in ("statement_list", "block", "source_file", "var_spec_list"):
            break
        node = parent
    return node
