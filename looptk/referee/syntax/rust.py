"""Rust, read as token trees: tokens, grouped by their brackets.

That is how the compiler hands code to a macro, so the source is parsed as a macro's argument. Every
valid file has such a tree, also one with syntax that is newer than the grammar, and code inside a
macro reads the same as code outside.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Definition, Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

_OPENS_OR_CLOSES = r"""[()\[\]{}"'\\/]"""
_STARTS_AN_ITEM = r"(?!(?:else|as|where)$)[\w#$]|::"
_QUALIFIERS = ("pub", "default", "async", "unsafe", "safe", "auto", "extern")
_NAMED_KINDS = ("fn", "struct", "enum", "trait", "type", "mod", "const", "static", "macro_rules")
_OPENING = "file! {"
OFFSET = len(_OPENING)
"""How many bytes further on a node is in the tree than in the file."""


class File(NamedTuple):
    root: Node
    is_sound: bool
    """False if a bracket, a string or a comment is left open, so that the tree may be wrong."""

    @property
    def top_level(self) -> list[Node]:
        """The token trees that are in no bracket. Empty if the file is not sound."""
        if not self.is_sound:
            return []
        return contents(self.root.children[0].children[-1])


def parse(source: str) -> File:
    # On the first line, so that line numbers stay the file's own.
    root = trees.parse(Grammar.RUST, _OPENING + source + "\n}")
    is_one_macro = [child.type for child in root.children] == ["macro_invocation"]
    return File(root, is_one_macro and not _is_damaged(root))


def _is_damaged(root: Node) -> bool:
    """Return whether an error is more than a stray sign, such as `~`, which the grammar lacks."""
    if not root.has_error:
        return False
    for node in trees.walk(root):
        if node.is_missing:
            return True
        if node.is_error and re.search(_OPENS_OR_CLOSES, trees.text(node)):
            return True
    return False


def word(node: Node) -> str:
    """Return a token's text, or a group's opening bracket."""
    if node.type == "token_tree":
        return node.children[0].type
    return trees.text(node)


def contents(group: Node) -> list[Node]:
    """Return the token trees between a group's brackets, without the comments."""
    return [child for child in group.children[1:-1] if not trees.is_comment(child)]


def sequences(file: File) -> Iterator[list[Node]]:
    """Yield the contents of the file, and of every group in it."""
    for group in trees.find(file.root, "token_tree"):
        yield contents(group)


class Meta(NamedTuple):
    """What an attribute holds, or one entry of a list in it: `a::b`, `a(b, c)` or `a = "b"`."""

    path: str
    group: Node | None

    @property
    def arguments(self) -> list[Meta]:
        return metas(self.group) if self.group else []


def metas(group: Node) -> list[Meta]:
    """Return the entries that commas separate in a group."""
    found = []
    for is_comma, run in itertools.groupby(contents(group), lambda node: node.type == ","):
        if is_comma:
            continue
        entry = list(run)
        path = list(itertools.takewhile(_is_part_of_a_path, entry))
        following = entry[len(path) :]
        has_arguments = bool(following) and following[0].type == "token_tree"
        found.append(Meta("".join(trees.tokens(path)), following[0] if has_arguments else None))
    return found


def _is_part_of_a_path(node: Node) -> bool:
    return node.type not in ("token_tree", "=")


def uses_of_test(condition: Meta) -> set[bool]:
    """Return how a `cfg` condition names `test`: True for plainly, False for under a `not`."""
    found = set()
    waiting = [(condition, True)]
    while waiting:
        meta, is_plain = waiting.pop()
        if meta.path == "test":
            found.add(is_plain)
        stays_plain = is_plain and meta.path != "not"
        waiting.extend((argument, stays_plain) for argument in meta.arguments)
    return found


def attribute_at(nodes: Sequence[Node], start: int) -> Sequence[Node]:
    """Return the `#[…]` or `#![…]` that begins at this position, or nothing."""
    for shape in (["#", "["], ["#", "!", "["]):
        found = nodes[start : start + len(shape)]
        if [word(node) for node in found] == shape:
            return found
    return []


@dataclass(eq=False)
class Item:
    """A function, a module, a `use` or the like, with the attributes above it.

    An inner attribute, `#![…]`, is an item by itself.
    """

    nodes: Sequence[Node]

    @cached_property
    def tokens(self) -> list[str]:
        return trees.tokens(self.nodes)

    @cached_property
    def vocabulary(self) -> set[str]:
        return set(self.tokens)

    @cached_property
    def path_prefixes(self) -> set[str]:
        """The tokens before a `::`: `a` and `b`, for `a::b::c`."""
        return {token for token, after in itertools.pairwise(self.tokens) if after == "::"}

    @cached_property
    def imported_names(self) -> set[str]:
        """The names that a `use` brings into scope, and `*` for a glob."""
        tokens = self.tokens[self.tokens.index("use") :]
        names = {token for token, after in itertools.pairwise(tokens) if after in (",", ";", "}")}
        if "self" in names:
            # `use a::b::{self, c}` brings in `b`.
            for position, token in enumerate(tokens):
                if tokens[position + 1 : position + 3] == ["::", "{"]:
                    names.add(token)
        return names - {",", "{", "}", "self"}

    @property
    def macro_arguments(self) -> list[Node]:
        """What a call of a macro has between its brackets. Empty for any other item."""
        for mark, group in itertools.pairwise(self.nodes[1:]):
            is_call = word(mark) == "!" and word(group) in ("(", "{")
            if is_call and not self.name:
                return contents(group)
        return []

    @property
    def is_inner_attribute(self) -> bool:
        return [word(node) for node in self.nodes] == ["#", "!", "["]

    @cached_property
    def attributes(self) -> list[Meta]:
        """Every attribute that is not inside one of the item's brackets."""
        found = []
        for start, node in enumerate(self.nodes):
            attribute = attribute_at(self.nodes, start) if node.type == "#" else None
            if attribute:
                found += metas(attribute[-1])
        return found

    @cached_property
    def _declaration(self) -> list[str]:
        """The item's words from its keyword on, such as `["fn", "add", "(", "{"]`."""
        words = [word(node) for node in self.nodes]
        words = list(itertools.dropwhile(_precedes_the_keyword, words))
        if words[:1] == ["const"] and "fn" in itertools.takewhile(lambda each: each != ":", words):
            return words[words.index("fn") :]
        return words

    @cached_property
    def kind(self) -> str:
        """The keyword, such as `fn`, `mod` or `impl`. For a call of a macro, the macro's name."""
        return "".join(self._declaration[:1])

    @cached_property
    def name(self) -> str:
        """The name that the item defines. Empty for an `impl`, a `use` or a call of a macro."""
        if self.kind not in _NAMED_KINDS:
            return ""
        return next((each for each in self._declaration[1:] if each not in ("!", "mut")), "")

    @property
    def is_test(self) -> bool:
        return any(each.path.rpartition("::")[2] in ("test", "rstest") for each in self.attributes)

    @property
    def is_for_tests(self) -> bool:
        """Whether it is a test, or is compiled only for tests."""
        conditions = [each for each in self.attributes if each.path == "cfg"]
        return self.is_test or any(True in uses_of_test(each) for each in conditions)

    @cached_property
    def is_inline_module(self) -> bool:
        return self.kind == "mod" and word(self.nodes[-1]) == "{"


def _precedes_the_keyword(token: str) -> bool:
    # The brackets are those of an attribute and of `pub(crate)`; the string is `extern "C"`'s.
    return token in ("#", "[", "(") or token in _QUALIFIERS or token.startswith('"')


def items(nodes: Sequence[Node]) -> list[Item]:
    """Return the items that the contents of a file or of a module consist of."""
    found = []
    start = 0
    while start < len(nodes):
        end = _end_of_item(nodes, start)
        found.append(Item(nodes[start:end]))
        start = end
    return found


def _end_of_item(nodes: Sequence[Node], start: int) -> int:
    attribute = attribute_at(nodes, start)
    if attribute and word(attribute[1]) == "!":
        return start + len(attribute)
    for end in range(start + 1, len(nodes)):
        last = word(nodes[end - 1])
        # Braces can also be in the middle: `const A: u8 = if B { 1 } else { 2 };`
        if last == ";" or (last == "{" and re.match(_STARTS_AN_ITEM, word(nodes[end]))):
            return end
    return len(nodes)


def documentation(file: File) -> list[str]:
    """Return the text of each run of doc comments, without their markers."""
    runs = []
    for group in trees.find(file.root, "token_tree"):
        for is_comment, nodes in itertools.groupby(group.children, trees.is_comment):
            texts = [_documentation_in(node) for node in nodes if is_comment]
            runs.append("".join(texts))
    return [run for run in runs if run]


def _documentation_in(comment: Node) -> str:
    if comment.child_by_field_name("inner") or comment.child_by_field_name("outer"):
        return trees.field_text(comment, "doc").removesuffix("\n") + "\n"
    return ""


def definitions(source: str) -> list[Definition]:
    """Return the file's functions and modules, each with its attributes."""
    found = []
    for nodes in sequences(parse(source)):
        for item in items(nodes):
            if item.kind in ("fn", "mod"):
                whole = trees.definition(item.name, item.nodes[-1])
                found.append(whole._replace(first_line=trees.line(item.nodes[0])))
    return found
