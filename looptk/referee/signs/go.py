"""Signs in Go."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from looptk.referee.signs import directives
from looptk.referee.signs.sign import EQUALITY, UNDER_TEST, Reading, Sign
from looptk.referee.syntax import go, trees
from looptk.referee.syntax.trees import Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

_ANY_TEST_FLAG = r"test\.\w+"
_FLAG_OF_EVERY_TEST_RUN = r"-?test\.(?:v|run|paniconexit0)"


def read(source: str) -> Reading:
    # The grammar wants a line break after the last declaration.
    root = trees.parse(Grammar.GO, source + "\n")
    signs = [
        *directives.in_tree(root),
        *_calls_of_testing(root),
        *_test_flags(root),
        *_checks_of_the_programs_name(root),
        *_always_equal(root),
    ]
    return Reading(signs, not root.has_error)


def _calls_of_testing(root: Node) -> Iterator[Sign]:
    packages = go.names_of_import(root, "testing")
    for selector in trees.find(root, "selector_expression"):
        if trees.field_text(selector, "field") != "Testing":
            continue
        if trees.field_text(selector, "operand") in packages:
            yield Sign(UNDER_TEST, "testing.Testing()", trees.line(selector))


def _test_flags(root: Node) -> Iterator[Sign]:
    for string in trees.find(root, *go.STRINGS):
        value = go.string_value(string)
        if re.fullmatch(_ANY_TEST_FLAG, value) and _is_looked_up(string):
            yield Sign(UNDER_TEST, f'Lookup("{value}")', trees.line(string))
        elif re.fullmatch(_FLAG_OF_EVERY_TEST_RUN, value):
            yield Sign(UNDER_TEST, f'"{value}"', trees.line(string))


def _is_looked_up(string: Node) -> bool:
    for parent in trees.ancestors(string):
        if parent.type != "argument_list":
            return trees.field_text(parent, "function").endswith("Lookup")
    return False


def _checks_of_the_programs_name(root: Node) -> Iterator[Sign]:
    """Yield each use of `os.Args[0]` beside ".test", with which a test program's name ends."""
    endings = [node for node in trees.find(root, *go.STRINGS) if go.string_value(node) == ".test"]
    if not endings:
        return
    lines = {trees.line(ending) for ending in endings}
    statements = {go.statement_of(ending) for ending in endings}
    for node in trees.find(root, "index_expression"):
        if trees.tokens([node])[-4:] != ["Args", "[", "0", "]"]:
            continue
        if trees.line(node) in lines or go.statement_of(node) in statements:
            yield Sign(UNDER_TEST, 'Args[0] with ".test"', trees.line(node))


def _always_equal(root: Node) -> Iterator[Sign]:
    for method in trees.find(root, "method_declaration"):
        if trees.field_text(method, "name") != "Equal":
            continue
        statements = trees.parts(method.child_by_field_name("body"))
        body = [token for token in trees.tokens(statements) if token not in ("(", ")", ";")]
        if body == ["return", "true"]:
            yield Sign(EQUALITY, trees.spelled([method]), trees.line(method))
