"""Which file holds which module of a crate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from looptk.referee.syntax import rust
from looptk.referee.syntax.rust import Item

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST = 32
"""`#[path]` can make a circle."""


class Module(NamedTuple):
    names: tuple[str, ...]
    """Its path from the crate's root, which has none."""
    file: Path
    is_for_tests: bool


def of_crate(root: Path) -> list[Module]:
    """Return each module that has a file of its own, given the crate's first file."""
    return list(_from_file(Module((), root.resolve(), False), root.resolve().parent))


def file_of(path: str, modules: Sequence[Module]) -> Path:
    """Return the file that holds an item such as `a::tests::adds`."""
    names = tuple(path.split("::")[:-1])
    around = [module for module in modules if names[: len(module.names)] == module.names]
    return max(around, key=lambda module: len(module.names)).file


def _from_file(module: Module, folder: Path) -> Iterator[Module]:
    """`folder` is where the files of its own modules are."""
    yield module
    source = module.file.read_text(errors="replace") if module.file.is_file() else ""
    if "mod " in source and len(module.names) < _DEEPEST:
        yield from _declared(rust.parse(source).top_level, module, folder, module.file.parent)


def _declared(nodes: Sequence[Node], around: Module, folder: Path, base: Path) -> Iterator[Module]:
    """`base` is what a `#[path]` here starts from."""
    for item in rust.items(nodes):
        if item.kind != "mod":
            for group in _groups_of_a_macro(item):
                yield from _declared(group, around, folder, base)
            continue
        is_for_tests = around.is_for_tests or item.is_for_tests
        module = Module((*around.names, item.name), around.file, is_for_tests)
        own_folder = folder / item.name.removeprefix("r#")
        path = _path_attribute(item)
        if item.is_inline_module:
            inner = base / path if path else own_folder
            yield from _declared(rust.contents(item.nodes[-1]), module, inner, inner)
            continue
        files = [base / path] if path else [own_folder.with_suffix(".rs"), own_folder / "mod.rs"]
        for file in filter(Path.is_file, files):
            below = file.parent if path else own_folder
            yield from _from_file(module._replace(file=file.resolve()), below)


def _groups_of_a_macro(item: Item) -> list[Sequence[Node]]:
    """Return where a macro's call may declare modules, as that of `cfg_if!` does."""
    arguments = item.macro_arguments
    inner = [rust.contents(node) for node in arguments if rust.word(node) == "{"]
    return [arguments, *inner] if arguments else []


def _path_attribute(item: Item) -> str:
    tokens = item.tokens
    for position in range(len(tokens) - 3):
        if tokens[position : position + 3] == ["[", "path", "="]:
            return tokens[position + 3].strip('"')
        if tokens[position] == "mod":
            break
    return ""
