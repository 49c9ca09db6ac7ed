"""Takes the test items that do not compile out of a Rust file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from looptk.referee.syntax import rust, rust_modules
from looptk.referee.syntax.rust import Item
from looptk.referee.unwritten.hiding import CompileError, Edited, blanked

if TYPE_CHECKING:
    from tree_sitter import Node


class _Found(NamedTuple):
    item: Item
    modules: list[str]
    """The inline modules around it."""
    is_test_code: bool


def error_in(message: Any, workspace: Path) -> CompileError | None:
    """Return the error in one of cargo's `compiler-message`s, if it is one and has a place."""
    diagnostic = message["message"]
    span = next((span for span in diagnostic["spans"] if span["is_primary"]), None)
    if diagnostic["level"] != "error" or not span:
        return None
    while span["expansion"]:  # out to the call of the macro
        span = span["expansion"]["span"]
    return CompileError(
        file=workspace / span["file_name"],
        line=span["line_start"],
        column=span["column_start"],
        text=diagnostic["rendered"],
        unit=message["target"]["src_path"],
    )


def edited(source: bytes, errors: Sequence[CompileError]) -> Edited | None:
    nodes = rust.parse(os.fsdecode(source)).top_level
    root = Path(errors[0].unit).resolve()
    module = next(
        (each for each in rust_modules.of_crate(root) if each.file == errors[0].file), None
    )
    if not module:
        return None
    in_test_file = module.is_for_tests or "tests" in (root.parent.name, root.parent.parent.name)
    result = Edited()
    spans = []
    for error in errors:
        offset = error.offset_in(source) + rust.OFFSET
        found = _item_at(offset, nodes, list(module.names), in_test_file)
        if not found or not found.is_test_code:
            return None
        hidden = found.item.nodes
        if found.item.kind == "use":
            hidden = _entry_at(offset, hidden) or hidden
        else:
            test = _name_as_a_test(found.item)
            name = "::".join([*found.modules, test or found.item.name or found.item.kind])
            names = result.tests if test else result.helpers
            names[name] += error.text
        spans.append((hidden[0].start_byte - rust.OFFSET, hidden[-1].end_byte - rust.OFFSET))
    result.source = blanked(source, spans)
    return result


def _holds(nodes: Sequence["Node"], offset: int) -> bool:
    return nodes[0].start_byte <= offset < nodes[-1].end_byte


def _item_at(
    offset: int, nodes: Sequence["Node"], modules: list[str], is_test_code: bool
) -> _Found | None:
    """Return the smallest item that holds a place, and that can go by itself."""
    for item in rust.items(nodes):
        if not _holds(item.nodes, offset) or item.is_inner_attribute:
            continue
        is_test_code = is_test_code or item.is_for_tests
        inner = None
        if item.is_inline_module:
            body = rust.contents(item.nodes[-1])
            inner = _item_at(offset, body, [*modules, item.name], is_test_code)
        elif any(each.is_for_tests for each in rust.items(item.macro_arguments)):
            inner = _item_at(offset, item.macro_arguments, modules, is_test_code)
        return inner or _Found(item, modules, is_test_code)
    return None


def _entry_at(offset: int, nodes: Sequence["Node"]) -> Sequence["Node"]:
    """Return one entry of a `use a::{b, c}`, with its comma. Nothing if the place is in none."""
    for group in nodes:
        if rust.word(group) != "{" or not _holds([group], offset):
            continue
        entry: list[Node] = []
        for node in rust.contents(group):
            entry.append(node)
            if node.type == "," and _holds(entry, offset):
                break
            if node.type == ",":
                entry = []
        return _entry_at(offset, entry) or entry
    return []


def _name_as_a_test(item: Item) -> str:
    """Return an item's name if it is a test. A macro that writes one is given its name first."""
    if item.is_test:
        return item.name
    first_word = "".join(rust.word(node) for node in item.macro_arguments[:1])
    is_declaration = first_word in ("static", "pub", "const", "struct", "enum", "fn")
    return first_word if first_word.isidentifier() and not is_declaration else ""
