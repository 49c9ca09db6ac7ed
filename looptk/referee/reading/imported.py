"""The names that a file's imports bind."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source
from looptk.referee.syntax import trees

if TYPE_CHECKING:
    from tree_sitter import Node

_BINDS_A_NAME = ("import_specifier", "namespace_import", "shorthand_property_identifier_pattern")
_HOLDS_NAMES = ("import_clause", "named_imports", "object_pattern", "scoped_use_list", "use_list")


def statements(file: Source) -> list[Code]:
    """Return the imports, and JavaScript's assignments of `require`."""
    found = []
    for code in file.root.find(Kind.IMPORT, Kind.ASSIGNMENT):
        is_required = code.kind is Kind.ASSIGNMENT and re.search(r"= require\(", code.text)
        if is_required or (code.kind is Kind.IMPORT and not code.within(Kind.IMPORT)):
            found.append(code)
    return found


def names(statement: Code) -> list[tuple[str, Node]]:
    """Return each name that a statement binds, with the part of it that does."""
    is_gos = statement.node.type == "import_spec"  # which is a statement for each name
    nodes = [statement.node] if is_gos else _binding(statement.node)
    return [(_name_in(node), node) for node in nodes]


def _binding(node: Node) -> Iterator[Node]:
    for position, child in enumerate(node.named_children):
        field = node.field_name_for_named_child(position)
        is_listed = node.type in ("import_clause", "use_list") and "comment" not in child.type
        if child.type in _HOLDS_NAMES:
            yield from _binding(child)
        elif child.type in _BINDS_A_NAME or field in ("name", "argument") or is_listed:
            yield child


def _name_in(node: Node) -> str:
    words = re.findall(r"\w+", trees.text(node)) or [""]
    is_named_first = node.type == "dotted_name" or (
        node.type == "import_spec" and node.child_by_field_name("name")
    )
    return str(words[0] if is_named_first else words[-1])


def words_outside_imports(file: Source) -> set[str]:
    text = file.text.encode()
    for statement in reversed(statements(file)):
        text = text[: statement.node.start_byte] + text[statement.node.end_byte :]
    return set(re.findall(r"\w+", text.decode()))


def without(file: Source, node: Node) -> str:
    """Return a file with one of an import's several names taken out."""
    text = file.text.encode()
    before = text[: node.start_byte].decode()
    after = text[node.end_byte :].decode()
    alone = re.match(r",?[ \t]*\r?\n", after)
    if alone and not before.rpartition("\n")[2].strip():
        return before.rstrip(" \t") + after[alone.end() :]
    if after.startswith(","):
        return before + after[1:].lstrip(" ")
    return before.rstrip().removesuffix(",") + after
