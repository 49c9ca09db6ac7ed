"""Lets a test file with type errors run, and fails the tests that have them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.referee.syntax import javascript, trees
from looptk.referee.syntax.trees import Grammar
from looptk.referee.unwritten.hiding import CompileError, Edited, blanked

if TYPE_CHECKING:
    from tree_sitter import Node

_ERROR = r"""(?x)
    (?P<file> [^\s:(]+ \.[cm]?[jt]sx? )
    [(:] (?P<line>\d+) [,:] (?P<column>\d+) (?: \): | [ ]- ) [ ]error[ ]TS\d+: .*
"""
_UNCHECKED = b"/* eslint-disable */\n// @ts-nocheck\n"
_NO_SUCH_MODULE = "TS2307"
_NO_SUCH_EXPORT = r"TS(?:2305|2459|2614|2724)"


def errors_in(output: str, cwd: Path, test_files: Sequence[Path]) -> Iterator[CompileError]:
    """Yield the errors that tsc has found in test files. In a workspace its paths start lower."""
    for found in re.finditer(_ERROR, output):
        tail = "/" + os.path.normpath(found["file"]).lstrip("/")
        files = [file for file in test_files if str(file).endswith(tail)]
        if cwd / found["file"] in files:
            files = [cwd / found["file"]]
        if len(files) == 1:
            line = int(found["line"])
            yield CompileError(files[0], line, int(found["column"]), found[0], str(files[0]))


def edited(source: bytes, errors: Sequence[CompileError]) -> Edited | None:
    """Switch the file's checks off. What it imports in vain is left undefined."""
    if source.startswith(_UNCHECKED):
        return None
    grammar = trees.grammar_for(errors[0].file.name) or Grammar.TSX
    root = trees.parse(grammar, os.fsdecode(source))
    tests = javascript.tests_in(root)
    result = Edited()
    spans = []
    for error in errors:
        offset = error.offset_in(source)
        around = [test for test in tests if test.call.start_byte <= offset < test.call.end_byte]
        if around:
            result.tests[around[0].name] += f"{error.text}\n"
        place = root.descendant_for_byte_range(offset, offset)
        spans += _missing_import(place, error.text) if place else []
    result.source = _UNCHECKED + blanked(source, spans)
    return result


def _missing_import(place: "Node", error: str) -> list[tuple[int, int]]:
    for node in (place, *trees.ancestors(place)):
        if node.type == "import_specifier" and re.search(_NO_SUCH_EXPORT, error):
            after = node.next_sibling
            return [(node.start_byte, (after if after and after.type == "," else node).end_byte)]
        if node.type == "import_statement" and _NO_SUCH_MODULE in error:
            return [(node.start_byte, node.end_byte)]
    return []
