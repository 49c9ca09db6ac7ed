"""A piece of code, and the tree of them that a grammar's own tree is turned into."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from looptk.referee.reading import kinds, literals
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import Value
from looptk.referee.syntax import trees

if TYPE_CHECKING:
    from tree_sitter import Node

_COMPARING = ("==", "===", "!=", "!==", "<", "<=", ">", ">=", "in")
_INTERPOLATIONS = ("interpolation", "template_substitution")
_UNQUOTED = ("string_content", "string_fragment")
_ONE_OR_MANY = ("expression_list", "match_pattern")
_PUNCTUATION = {",", ";", ":", "(", ")", "[", "]", "{", "}"}


@dataclass(eq=False, repr=False)
class Code:
    kind: Kind
    node: Node
    field: str = ""
    """Its place in its parent, such as `condition`."""
    parent: Code | None = None
    parts: list[Code] = dataclasses.field(default_factory=list)
    """Without comments, types and punctuation."""
    decorators: list[Code] = dataclasses.field(default_factory=list)
    value: Value = None
    """Of a literal."""
    fingerprint: int = 0
    """The same for code that differs only in layout, comments, quotes and types."""

    @property
    def text(self) -> str:
        return trees.text(self.node)

    @property
    def line(self) -> int:
        return trees.line(self.node)

    @property
    def operator(self) -> str:
        """Its own keywords and signs, such as `not in`."""
        signs = [child.type for child in self.node.children if not child.is_named]
        return " ".join(sign for sign in signs if sign not in _PUNCTUATION)

    @property
    def words(self) -> set[str]:
        """Every word in it, those in strings and comments too."""
        return set(re.findall(r"\w+", self.text))

    def part(self, *fields: str) -> Code | None:
        return next((part for part in self.parts if part.field in fields), None)

    def walk(self, but_for: Kind | None = None) -> Iterator[Code]:
        """Yield this and everything in it, in order. Parts of the kind `but_for` are left out."""
        waiting = [self]
        while waiting:
            code = waiting.pop()
            yield code
            waiting += [part for part in reversed(code.parts) if part.kind is not but_for]

    def find(self, *wanted: Kind) -> list[Code]:
        return [code for code in self.walk() if code.kind in wanted]

    def ancestors(self) -> Iterator[Code]:
        code = self.parent
        while code:
            yield code
            code = code.parent

    def within(self, *wanted: Kind) -> Code | None:
        """Return the nearest code of these kinds that this is part of."""
        return next((code for code in self.ancestors() if code.kind in wanted), None)

    @property
    def statement(self) -> Code:
        """The statement that this is part of."""
        code = self
        while code.parent and code.parent.parent and code.parent.kind is not Kind.BLOCK:
            code = code.parent
        return code


def build(top: Node) -> tuple[Code, list[Code]]:
    """Return the tree of a file, and its comments."""
    root = Code(Kind.BLOCK, top)
    comments = []
    built = [root]
    # No recursion: generated code can be nested deeper than Python's stack.
    for code in built:
        if code.kind is Kind.LITERAL:
            continue
        decorators: list[Code] = []
        for field, node in _children(code.node):
            part = _as_code(node, field, code)
            if part.kind is Kind.COMMENT:
                part.fingerprint = hash(tuple(part.text.split()))
                comments.append(part)
                continue
            code.parts.append(part)
            built.append(part)
            if part.kind is Kind.DECORATOR:
                decorators.append(part)
            elif decorators:
                part.decorators = decorators
                decorators = []
    for code in reversed(built):
        code.fingerprint = _fingerprint(code)
    return root, comments


def _children(node: Node, outer_field: str = "") -> Iterator[tuple[str, Node]]:
    for position, child in enumerate(node.named_children):
        field = outer_field or node.field_name_for_named_child(position) or ""
        is_only_one = child.type in _ONE_OR_MANY and child.named_child_count == 1
        if field in kinds.ANNOTATIONS or child.type in ("string_start", "string_end"):
            continue
        if child.type in kinds.WRAPPERS or is_only_one:
            yield from _children(child, field)
        else:
            yield field, child


def _as_code(node: Node, field: str, parent: Code) -> Code:
    code = Code(kinds.BY_NODE_TYPE.get(node.type, Kind.OTHER), node, field, parent)
    match code.kind:
        case Kind.LITERAL:
            _read_literal(code)
        case Kind.NAME if field in kinds.FIELDS_OF_WORDS:
            code.kind = Kind.WORD
        case Kind.NAME if code.text in ("true", "false", "None"):  # as in a macro's arguments
            code.kind = Kind.LITERAL
            code.value = literals.value_of(code.text)
        case Kind.OPERATION if code.operator in _COMPARING:
            code.kind = Kind.COMPARISON
        case Kind.OPERATION if re.fullmatch(r"-\s*[\d.]\w*(?:\.\w*)?", code.text[:40]):
            code.kind = Kind.LITERAL
            code.value = literals.value_of(code.text.replace(" ", ""))
    return code


def _read_literal(code: Code) -> None:
    node = code.node
    holder = node.parent
    if node.type in _UNQUOTED:
        code.value = literals.unescaped(code.text)
    elif any(child.type in _INTERPOLATIONS for child in node.children):
        code.kind = Kind.OTHER
    elif node.type == "string" and holder and holder.type == "expression_statement":
        code.kind = Kind.COMMENT
    elif _has_a_minus_sign_of_its_own(node):
        code.value = literals.value_of(f"-{code.text}")
    else:
        code.value = literals.value_of(code.text)


def _has_a_minus_sign_of_its_own(literal: Node) -> bool:
    """In a pattern or a macro's arguments, the sign is a token beside the number."""
    holder = literal.parent
    if not holder or holder.type.startswith(("binary", "unary")):
        return False
    before = literal.prev_sibling
    return before is not None and before.type == "-" and trees.text(literal)[:1].isdigit()


def _fingerprint(code: Code) -> int:
    if code.kind is Kind.LITERAL:
        return hash(repr(code.value))
    if not code.node.child_count:
        return hash(code.text)
    return hash((code.node.type, code.operator, *(part.fingerprint for part in code.parts)))
