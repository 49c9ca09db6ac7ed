"""Signs in Rust, inside macros too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from looptk.referee.signs import directives
from looptk.referee.signs.sign import EQUALITY, SUPPRESSION, UNDER_TEST, Reading, Sign
from looptk.referee.syntax import rust, trees
from looptk.referee.syntax.rust import Meta

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTIONS = ("assert", "assert_eq", "assert_ne")
_AGREEING_ANSWER = {"eq": "true", "ne": "false"}
_LONGEST_SIGN = 6
"""In token trees: `fn eq (…) -> bool {…}`."""


def read(source: str) -> Reading:
    file = rust.parse(source)
    signs = list(directives.in_tree(file.root))
    for nodes in rust.sequences(file):
        for start, node in enumerate(nodes):
            check = _BY_FIRST_WORD.get(rust.word(node))
            sign = check(nodes[start : start + _LONGEST_SIGN]) if check else None
            if sign:
                signs.append(sign)
    return Reading(signs, file.is_sound)


def _sign(rule: str, nodes: Sequence[Node]) -> Sign:
    return Sign(rule, trees.spelled(nodes), trees.line(nodes[0]))


def _words(nodes: Sequence[Node]) -> list[str]:
    return [rust.word(node) for node in nodes]


def _condition_on_test(nodes: Sequence[Node]) -> Sign | None:
    """Return a sign for `cfg!(test)`, and for code that `cfg(not(test))` hides from the tests."""
    if _words(nodes[:3]) in (["cfg", "!", "("], ["cfg", "!", "["], ["cfg", "!", "{"]):
        if rust.uses_of_test(Meta("cfg", nodes[2])):
            return _sign(UNDER_TEST, nodes[:3])
    elif _words(nodes[:2]) == ["cfg", "("] and False in rust.uses_of_test(Meta("cfg", nodes[1])):
        return _sign(UNDER_TEST, nodes[:2])
    return None


def _other_module_for_tests(nodes: Sequence[Node]) -> Sign | None:
    """Return a sign for `cfg_attr(test, path = …)`."""
    if _words(nodes[:2]) != ["cfg_attr", "("]:
        return None
    entries = rust.metas(nodes[1])
    sets_the_path = any(entry.path == "path" for entry in entries[1:])
    if sets_the_path and rust.uses_of_test(entries[0]):
        return _sign(UNDER_TEST, nodes[:2])
    return None


def _redefined_assertion(nodes: Sequence[Node]) -> Sign | None:
    if any(_words(nodes[:3]) == ["macro_rules", "!", name] for name in _ASSERTIONS):
        return _sign(UNDER_TEST, nodes[:3])
    return None


def _always_equal(nodes: Sequence[Node]) -> Sign | None:
    for name, answer in _AGREEING_ANSWER.items():
        if _words(nodes) == ["fn", name, "(", "->", "bool", "{"]:
            tokens = trees.tokens(rust.contents(nodes[-1]))
            if [token for token in tokens if token not in ("return", "(", ")", ";")] == [answer]:
                return _sign(EQUALITY, nodes)
    return None


def _attribute(nodes: Sequence[Node]) -> Sign | None:
    """Return a sign for an attribute that silences a lint, or gives the tests a statement."""
    attribute = rust.attribute_at(nodes, 0)
    if not attribute:
        return None
    if _silences_a_lint(rust.metas(attribute[-1])):
        return _sign(SUPPRESSION, attribute)
    following = _words(nodes[len(attribute) :])[:1]
    if trees.spelled(attribute) == "#[cfg(test)]" and following in (["return"], ["let"], ["{"]):
        return Sign(UNDER_TEST, f"#[cfg(test)] {following[0]}", trees.line(nodes[0]))
    return None


def _silences_a_lint(metas: list[Meta]) -> bool:
    waiting = list(metas)
    while waiting:
        meta = waiting.pop()
        if meta.path == "rustfmt::skip" or (meta.path in ("allow", "expect") and meta.group):
            return True
        if meta.path == "cfg_attr":
            waiting += meta.arguments[1:]
    return False


_BY_FIRST_WORD = {
    "cfg": _condition_on_test,
    "cfg_attr": _other_module_for_tests,
    "macro_rules": _redefined_assertion,
    "fn": _always_equal,
    "#": _attribute,
}
