"""What a JavaScript or TypeScript file loads and declares."""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING

from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Definition, Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

STRINGS = ("string", "template_string")

_ACCESSES = ("member_expression", "subscript_expression")
_LONGEST_CHAIN = 8
"""Each link of a chain is asked for its name, which would take quadratic time with no limit."""
_WRAPPERS = (
    "parenthesized_expression",
    "non_null_expression",
    "as_expression",
    "satisfies_expression",
)


class Loading(enum.Enum):
    """How a file gets hold of a module."""

    IMPORT = enum.auto()
    REQUIRE = enum.auto()


def loading_of(module: str, grammar: Grammar, source: str) -> Loading | None:
    """Return how the file loads this module or a part of it, or None if it does not."""
    if module not in source:
        return None
    root = trees.parse(grammar, source)
    mentions = [
        string
        for string in trees.find(root, *STRINGS)
        if string_value(string).partition("/")[0] == module
    ]
    if any(_is_required(string) for string in mentions):
        return Loading.REQUIRE
    if mentions:
        return Loading.IMPORT
    if root.has_error:
        # The mention may be in the part that could not be read.
        return Loading.REQUIRE if "require(" in source else Loading.IMPORT
    return None


def _is_required(string: Node) -> bool:
    for parent in trees.ancestors(string):
        if parent.type == "call_expression":
            return trees.field_text(parent, "function").endswith("require")
        if parent.type != "arguments":
            return parent.type == "import_require_clause"
    return False


def definitions(grammar: Grammar, source: str) -> list[Definition]:
    """Return the calls that have a title and more, as `describe` and `it` do."""
    found = []
    for call in trees.find(trees.parse(grammar, source), "call_expression"):
        given = arguments(call)
        if len(given) > 1 and given[0].type in STRINGS:
            found.append(trees.definition(string_value(given[0]), call))
    return found


def arguments(call: Node) -> list[Node]:
    return trees.parts(call.child_by_field_name("arguments"))


def string_value(node: Node | None) -> str:
    """Return the text between a string's quotes, or an empty string for any other node."""
    if node is None or node.type not in STRINGS:
        return ""
    return trees.text(node)[1:-1]


def unwrapped(node: Node | None) -> Node | None:
    """Return an expression without the parentheses and type assertions around it."""
    while node and node.type in _WRAPPERS:
        node = next(iter(trees.parts(node)), None)
    return node


def dotted_name(node: Node | None) -> list[str]:
    """Return `["a", "b", "c"]` for `a.b["c"]`.

    A part that is no plain name is an empty string, and so is the start of a very long chain.
    """
    names: list[str] = []
    node = unwrapped(node)
    while node and node.type in _ACCESSES and len(names) < _LONGEST_CHAIN:
        if node.type == "member_expression":
            names.append(trees.field_text(node, "property"))
        else:
            names.append(string_value(node.child_by_field_name("index")))
        node = unwrapped(node.child_by_field_name("object"))
    if node and node.type in ("identifier", "meta_property"):
        names.append("".join(trees.tokens([node])))
    else:
        names.append("")
    return names[::-1]
