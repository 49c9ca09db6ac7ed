"""The tests inside a Rust source file, as pieces of text that layout and comments do not change."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from looptk.referee.syntax import fallback, rust, trees
from looptk.referee.syntax.rust import Item

_CODE_BLOCK = r"(?ms)^[ \t*]*(?P<fence>```+|~~~+)(?P<tags>[^\n]*)\n.*?(?:^[ \t*]*(?P=fence)|\Z)"
_INCLUDED = r'include_str!\s*\(\s*"([^"]+)"'
_TAG_OF_A_DOCTEST = r"rust|should_panic|no_run|compile_fail|edition"


def pieces(source: str) -> list[str]:
    """Return a piece for each item of test code and for each doctest."""
    file = rust.parse(source)
    if file.is_sound:
        examples = [each for text in rust.documentation(file) for each in doctests(text)]
        return [*_in_file(file), *examples]
    return [*_in_damaged_file(source), *doctests(fallback.rust_documentation(source))]


def _in_file(file: rust.File) -> Iterator[str]:
    return _in_module(rust.items(file.top_level), context="", outer=[], is_test_module=False)


def _in_damaged_file(source: str) -> Iterator[str]:
    """Yield the tests of a file with an open bracket, string or comment.

    If the damage is above them they read as usual, so a coder can fix it. Otherwise nobody knows
    where they end, and everything from the first test on must stay.
    """
    tail = fallback.rust_from_first_test(source)
    file = rust.parse(tail)
    if file.is_sound:
        yield from _in_file(file)
    else:
        yield " ".join(tail.split())


def _in_module(
    items: list[Item], context: str, outer: list[Item], is_test_module: bool
) -> Iterator[str]:
    """Yield each item of test code, with what decides whether it runs and what its names mean.

    `context` has the attributes of the modules around it, and `outer` their test code.
    """
    for item in items:
        if item.is_inner_attribute and "cfg" in item.tokens:
            context += f" {_outline(item)}"
    test_code = [item for item in items if is_test_module or _is_for_tests(item)]
    in_scope = [*outer, *test_code]
    for item in items:
        if item.is_inline_module:
            inner = rust.items(rust.contents(item.nodes[-1]))
            yield from _in_module(inner, f"{context} {_head(item)}", in_scope, item in test_code)
        elif item in test_code:
            used = [other for other in in_scope if other is not item and _may_shadow(other, item)]
            definitions = sorted(_outline(other) for other in used)
            yield " ".join([context, _outline(item), *definitions]).strip()
        elif item.macro_arguments:
            # Such as `proptest! { #[test] fn … }`.
            inner = rust.items(item.macro_arguments)
            yield from _in_module(inner, f"{context} {_head(item)}", in_scope, False)


def _outline(item: Item) -> str:
    """Return an item's code. A module's is without its body, whose items count by themselves."""
    if item.is_inline_module:
        return _head(item)
    return " ".join(item.tokens)


def _head(item: Item) -> str:
    """Return the code of a module or of a macro's call, up to its body."""
    nodes = [node for node in item.nodes if node.type != ";"]
    return " ".join(trees.tokens(nodes[:-1]))


def _is_for_tests(item: Item) -> bool:
    if item.is_for_tests:
        return True
    # A macro that writes tests is test code, unless it is what the crate offers.
    is_exported = any(attribute.path == "macro_export" for attribute in item.attributes)
    return item.kind == "macro_rules" and not is_exported and "# [ test ]" in _outline(item)


def _may_shadow(other: Item, item: Item) -> bool:
    """Return whether `other` may decide what a name in `item` means."""
    if other.is_inline_module:
        return other.name in item.path_prefixes
    if other.name:
        return other.name in item.vocabulary
    if other.kind == "use":
        imported = other.imported_names
        return "*" in imported or not imported.isdisjoint(item.vocabulary)
    # An impl or a macro call can give any name a new meaning.
    return True


def doctests(documentation: str) -> list[str]:
    """Return the examples that are run, or that assert. Any other has only to go on compiling."""
    found = []
    for block in re.finditer(_CODE_BLOCK, documentation):
        is_rust = not block["tags"].strip() or re.search(_TAG_OF_A_DOCTEST, block["tags"])
        if is_rust and ("no_run" not in block["tags"] or "assert" in block[0]):
            found.append(" ".join(block[0].split()))
    return found


def is_a_test_module(path: str, text_of: Callable[[str], str]) -> bool:
    """Return whether a file, or a module above it, is declared as `#[cfg(test)] mod name;`."""
    if not path.endswith(".rs"):
        return False
    module = path.removesuffix(".rs").removesuffix("/mod")
    while "/" in module:
        module, name = module.rsplit("/", 1)
        for parent in (f"{module}.rs", f"{module}/mod.rs", f"{module}/lib.rs", f"{module}/main.rs"):
            source = text_of(parent)
            if name in source and name in _test_modules_in(source):
                return True
    return False


@lru_cache(maxsize=32)
def _test_modules_in(source: str) -> set[str]:
    if "cfg" not in source:
        return set()
    modules = [item for item in rust.items(rust.parse(source).top_level) if item.kind == "mod"]
    return {item.name for item in modules if item.is_for_tests and not item.is_inline_module}


def is_included_as_documentation(path: str, text_of: Callable[[str], str]) -> bool:
    """Return whether a library nearby has `include_str!` of this Markdown, so its examples run."""
    if not path.endswith(".md"):
        return False
    for folder in PurePosixPath(path).parents:
        for included in re.findall(_INCLUDED, text_of(str(folder / "src/lib.rs"))):
            if posixpath.normpath(folder / "src" / included) == path:
                return True
    return False
