"""Takes the declarations that do not compile out of a `_test.go` file."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Grammar
from looptk.referee.unwritten.hiding import CompileError, Edited, blanked

if TYPE_CHECKING:
    from tree_sitter import Node

_ERROR = r"(?m)^(?:vet: )?(?P<file>\S[^:\n]*\.go):(?P<line>\d+):(?P<column>\d+): .*(?:\n\t.*)*"
_TEST = r"(?!TestMain$)(?:Test|Fuzz)(?![a-z])"
_CHECKED_OUTPUT = r"(?i)//\s*(?:unordered )?output:"


def errors_in(output: str, cwd: Path) -> Iterator[CompileError]:
    """Yield the errors in what the compiler printed."""
    for found in re.finditer(_ERROR, output):
        file = (cwd / found["file"]).resolve()
        line = int(found["line"])
        yield CompileError(file, line, int(found["column"]), found[0], str(file.parent))


def edited(source: bytes, errors: Sequence[CompileError]) -> Edited | None:
    root = trees.parse(Grammar.GO, os.fsdecode(source))
    if root.has_error or not errors[0].file.name.endswith("_test.go"):
        return None
    result = Edited()
    spans = []
    for error in errors:
        node = _declaration_at(root, error)
        if not node:
            return None
        after = node.next_sibling
        spans.append((node.start_byte, (after if after and after.type == ";" else node).end_byte))
        if node.type.startswith("import"):
            continue
        name = trees.field_text(node, "name") or trees.text(node).partition("\n")[0]
        names = result.tests if _is_a_test(node, name) else result.helpers
        names[name] += f"{error.text}\n"
    result.source = blanked(source, spans)
    return result


def _declaration_at(root: "Node", error: CompileError) -> "Node | None":
    """Return the import or the top-level declaration that holds an error."""
    point = (error.line - 1, error.column - 1)
    for node in trees.parts(root):
        if node.type == "package_clause" or not node.start_point <= point < node.end_point:
            continue
        for spec in trees.find(node, "import_spec"):
            is_in_a_list = spec.parent != node
            if is_in_a_list and spec.start_point <= point < spec.end_point:
                return spec
        return node
    return None


def _is_a_test(node: "Node", name: str) -> bool:
    if node.type != "function_declaration":
        return False
    if name.startswith("Example"):
        return bool(re.search(_CHECKED_OUTPUT, trees.text(node)))
    return bool(re.match(_TEST, name))
