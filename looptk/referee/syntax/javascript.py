"""What a JavaScript or TypeScript file declares."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Definition, Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

STRINGS = ("string", "template_string")
BETWEEN_TITLES = " > "

_BLOCKS = ("describe", "suite", "context", "test", "it")
_MUST_FAIL = ("failing", "fails", "expectFailure")
_IN_SOURCE = "import.meta.vitest"
_ACCESSES = ("member_expression", "subscript_expression")
_LONGEST_CHAIN = 8
"""Each link of a chain is asked for its name, which would take quadratic time with no limit."""
_WRAPPERS = (
    "parenthesized_expression",
    "non_null_expression",
    "as_expression",
    "satisfies_expression",
)


class Test(NamedTuple):
    name: str
    """Its title, after those of the blocks around it."""
    call: Node


def tests_in(root: Node) -> list[Test]:
    """Return the calls of `test` and `it` whose titles are written out."""
    tests = []
    for call in trees.find(root, "call_expression"):
        if not _is_titled(call, ("test", "it")):
            continue
        blocks = [node for node in trees.ancestors(call) if _is_titled(node, _BLOCKS)]
        titles = [arguments(node)[0] for node in (*reversed(blocks), call)]
        if not any(trees.find(title, "template_substitution") for title in titles):
            words = [re.sub(r"\\(.)", r"\1", string_value(title)) for title in titles]
            tests.append(Test(BETWEEN_TITLES.join(words), call))
    return tests


def _is_titled(node: Node, functions: tuple[str, ...]) -> bool:
    if node.type != "call_expression":
        return False
    given = arguments(node)
    has_a_title = len(given) > 1 and given[0].type in STRINGS
    return has_a_title and dotted_name(node.child_by_field_name("function"))[0] in functions


def expected_failures(path: str, source: str) -> list[Test]:
    """Return the tests that are marked as ones that must fail."""
    if not any(word in source for word in _MUST_FAIL):
        return []
    root = trees.parse(trees.grammar_for(path) or Grammar.TSX, source)
    return [test for test in tests_in(root) if _marker_of(test)]


def unmarked(path: str, source: bytes, is_linked: Callable[[str], bool]) -> bytes:
    """Return the source without those marks on the linked tests."""
    for test in reversed(expected_failures(path, os.fsdecode(source))):
        marker = _marker_of(test)
        if marker and is_linked(test.name):
            source = source[: marker[0]] + source[marker[1] :]
    return source


def _marker_of(test: Test) -> tuple[int, int] | None:
    """Return the bytes that mark a test as an expected failure: `.fails`, or `fails: true`."""
    function = test.call.child_by_field_name("function")
    while function and function.type == "member_expression":
        owner = function.child_by_field_name("object")
        if owner and trees.field_text(function, "property") in _MUST_FAIL:
            return owner.end_byte, function.end_byte
        function = owner
    for option in trees.parts(arguments(test.call)[1]):
        if option.type == "pair" and trees.field_text(option, "key") in _MUST_FAIL:
            after = option.next_sibling
            return option.start_byte, (after if after and after.type == "," else option).end_byte
    return None


def in_source_tests(path: str, source: str) -> list[str]:
    """Return vitest's tests inside a source file: each statement under `import.meta.vitest`."""
    grammar = trees.grammar_for(path)
    if not grammar or grammar is Grammar.PYTHON or _IN_SOURCE not in source:
        return []
    root = trees.parse(grammar, source)
    if root.has_error:  # nobody knows where they end
        return [" ".join(source[source.index(_IN_SOURCE) :].split())]
    pieces = []
    for branch in trees.find(root, "if_statement"):
        condition = trees.spelled(trees.parts(branch)[:1])
        if _IN_SOURCE in condition:
            body = trees.parts(branch.child_by_field_name("consequence"))
            pieces += [f"{condition} {trees.spelled([statement])}" for statement in body]
    return pieces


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
