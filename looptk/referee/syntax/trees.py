"""Parses source with tree-sitter, and walks the result.

A parse never fails. What the grammar cannot read becomes an error node, and the code around it may
be misread, so a caller that protects or refuses something must ask whether the tree has errors.
"""

from __future__ import annotations

import enum
import functools
import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node


class Grammar(enum.Enum):
    """A grammar's package, and the function in it that returns the language."""

    BASH = ("tree_sitter_bash", "language")
    GO = ("tree_sitter_go", "language")
    JAVASCRIPT = ("tree_sitter_javascript", "language")
    MAKE = ("tree_sitter_make", "language")
    PYTHON = ("tree_sitter_python", "language")
    RUST = ("tree_sitter_rust", "language")
    TSX = ("tree_sitter_typescript", "language_tsx")
    TYPESCRIPT = ("tree_sitter_typescript", "language_typescript")


class Definition(NamedTuple):
    """A named piece of a file, such as a function. Lines count from 1."""

    name: str
    first_line: int
    last_line: int


_BY_EXTENSION = {
    ".bash": Grammar.BASH,
    ".sh": Grammar.BASH,
    ".go": Grammar.GO,
    ".cjs": Grammar.JAVASCRIPT,
    ".js": Grammar.JAVASCRIPT,
    ".jsx": Grammar.JAVASCRIPT,
    ".mjs": Grammar.JAVASCRIPT,
    ".py": Grammar.PYTHON,
    ".rs": Grammar.RUST,
    ".tsx": Grammar.TSX,
    ".cts": Grammar.TYPESCRIPT,
    ".mts": Grammar.TYPESCRIPT,
    ".ts": Grammar.TYPESCRIPT,
}
_COMMENTS = ("comment", "line_comment", "block_comment", "html_comment")
_STRINGS = ("string", "string_literal", "raw_string_literal", "interpreted_string_literal")
_NEEDS_A_SPACE = r"\w\w|,."


def grammar_for(path: str) -> Grammar | None:
    """Return the grammar that a file's extension stands for."""
    return _BY_EXTENSION.get(posixpath.splitext(path)[1])


def parse(grammar: Grammar, source: str) -> Node:
    """Return the root of the source's syntax tree."""
    # Imported here, like each grammar, so that a command pays only for what it parses.
    from tree_sitter import Parser

    # A parser of its own for each call, because lanes run in threads.
    return Parser(_language(grammar)).parse(_as_bytes(source)).root_node


def _as_bytes(source: str) -> bytes:
    """Text from `os.fsdecode` gets its own bytes back, so a node's place is that in the file."""
    return source.encode(errors="surrogateescape")


@functools.cache
def _language(grammar: Grammar) -> Language:
    from tree_sitter import Language

    package, function = grammar.value
    return Language(getattr(import_module(package), function)())


def walk(top: Node) -> Iterator[Node]:
    """Yield a node and everything below it, in the order of the source."""
    # No recursion: generated code can be nested deeper than Python's stack.
    waiting = [top]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed(node.children))


def find(top: Node, *types: str) -> list[Node]:
    """Return the nodes of these types, in the order of the source."""
    return [node for node in walk(top) if node.type in types]


def ancestors(node: Node) -> Iterator[Node]:
    """Yield the nodes that hold this one, from its parent to the root."""
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def text(node: Node | None) -> str:
    """Return a node's source, or an empty string if there is no node."""
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def field_text(node: Node, field: str) -> str:
    """Return the source of the child in this field, or an empty string if there is none."""
    return text(node.child_by_field_name(field))


def line(node: Node) -> int:
    """Return the number of the line on which a node starts, counted from 1."""
    return node.start_point[0] + 1


def definition(name: str, node: Node) -> Definition:
    """Return the lines that a node covers, under a name."""
    return Definition(name, line(node), node.end_point[0] + 1)


def is_comment(node: Node) -> bool:
    return node.type in _COMMENTS


def comments(top: Node) -> list[Node]:
    return find(top, *_COMMENTS)


def parts(node: Node | None) -> list[Node]:
    """Return a node's children, without punctuation, keywords and comments."""
    if node is None:
        return []
    return [child for child in node.named_children if not is_comment(child)]


def tokens(nodes: Iterable[Node]) -> list[str]:
    """Return the tokens of these nodes. A string is one token, and a comment is none."""
    found = []
    waiting = list(nodes)[::-1]
    while waiting:
        node = waiting.pop()
        if is_comment(node):
            continue
        if node.child_count and node.type not in _STRINGS:
            waiting.extend(reversed(node.children))
        elif not node.is_missing:
            found.append(text(node))
    return found


def spelled(nodes: Iterable[Node]) -> str:
    """Return the code of these nodes on one line, the same whatever its layout and comments."""
    words: list[str] = []
    for before, token in itertools.pairwise(["", *tokens(nodes)]):
        if before == "," and token == ")":
            words.pop()  # a formatter adds it when it spreads a list over several lines
        elif re.fullmatch(_NEEDS_A_SPACE, before[-1:] + token[:1]):
            words.append(" ")
        words.append(token)
    return "".join(words)


def without_comments(grammar: Grammar, source: str) -> str:
    """Return the source with its comments cut out. Every line stays where it was."""
    data = _as_bytes(source)
    kept = []
    position = 0
    for comment in comments(parse(grammar, source)):
        kept.append(data[position : comment.start_byte])
        kept.append(b"\n" * text(comment).count("\n"))
        position = comment.end_byte
    kept.append(data[position:])
    return b"".join(kept).decode(errors="replace")
