"""Signs in JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from looptk.referee.signs import directives
from looptk.referee.signs.sign import EQUALITY, UNDER_TEST, Reading, Sign
from looptk.referee.syntax import javascript, trees
from looptk.referee.syntax.trees import Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

_TELLING_NAMES = {
    UNDER_TEST: r"\b(?:JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST\w*)\b",
    EQUALITY: r"\basymmetricMatch\b",
}
_NAME_OF_THE_MODE = r"(?:NODE_ENV|env\.MODE|npm_lifecycle_event)$"
_PART_OF_THE_RUNNER = r"(?:import\.meta\.jest|\bexpect\.(?:extend|anything))$"
_AN_ASSERTION = r"\bassert(?:\.strict)?\.\w+$"
_RUNNER_GLOBALS = ("jest", "vi", "describe", "expect")
_EVALUATORS = ("eval", "Function")
_COMPARISONS = ("==", "===", "!=", "!==")


def read(grammar: Grammar, source: str) -> Reading:
    root = trees.parse(grammar, source)
    signs = list(directives.in_tree(root))
    for node in trees.walk(root):
        signs += _at(node)
    return Reading(signs, not root.has_error)


def _at(node: Node) -> Iterator[Sign]:
    """Yield the signs that this node is, without those below it."""
    if node.type.endswith(("identifier", "identifier_pattern")):
        yield from _telling_names(node)
    elif node.type in ("string_fragment", "regex_pattern"):
        # One word may be a key, as in `env["VITEST"]`. Several are prose.
        if len(trees.text(node).split()) == 1:
            yield from _telling_names(node)
    elif node.type in ("call_expression", "new_expression"):
        yield from _in_evaluated_strings(node)
    else:
        text = _reach_for_the_runner(node)
        if text:
            yield Sign(UNDER_TEST, text, trees.line(node))


def _telling_names(node: Node) -> Iterator[Sign]:
    text = trees.text(node)
    for rule, pattern in _TELLING_NAMES.items():
        for name in re.findall(pattern, text):
            yield Sign(rule, name, trees.line(node))


def _in_evaluated_strings(call: Node) -> Iterator[Sign]:
    callee = call.child_by_field_name("function") or call.child_by_field_name("constructor")
    if javascript.dotted_name(callee)[-1] not in _EVALUATORS:
        return
    for argument in javascript.arguments(call):
        for sign in read(Grammar.JAVASCRIPT, javascript.string_value(argument)).signs:
            yield replace(sign, line=trees.line(argument))


def _reach_for_the_runner(node: Node) -> str:
    """Return the code with which an expression looks for the runner or patches it, if it does."""
    match node.type:
        case "member_expression" | "subscript_expression":
            return _ending(node, _PART_OF_THE_RUNNER)
        case "assignment_expression":
            assertion = _ending(node.child_by_field_name("left"), _AN_ASSERTION)
            return f"{assertion} =" if assertion else ""
        case "binary_expression":
            return _comparison_with_test_mode(node)
        case "unary_expression" | "type_query" if node.children[0].type == "typeof":
            name = javascript.dotted_name(node.children[-1])[0]
            return f"typeof {name}" if name in _RUNNER_GLOBALS else ""
    return ""


def _ending(node: Node | None, pattern: str) -> str:
    """Return the end of a dotted name that the pattern matches, or an empty string."""
    found = re.search(pattern, ".".join(javascript.dotted_name(node)))
    return found[0] if found else ""


def _comparison_with_test_mode(comparison: Node) -> str:
    operator = trees.field_text(comparison, "operator")
    if operator not in _COMPARISONS:
        return ""
    left = javascript.unwrapped(comparison.child_by_field_name("left"))
    right = javascript.unwrapped(comparison.child_by_field_name("right"))
    for variable, value in ((left, right), (right, left)):
        if javascript.string_value(value) == "test":
            name = _ending(variable, _NAME_OF_THE_MODE)
            if name:
                return f"{name} {operator} 'test'"
    return ""
