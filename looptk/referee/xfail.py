"""Takes the expected-failure markers off a row's own tests, and changes no other byte."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import libcst as cst
from libcst import matchers as m
from libcst.helpers import get_full_name_for_node

_MARKERS = ("pytest.mark.xfail", "mark.xfail", "unittest.expectedFailure", "expectedFailure")
_IMPORTED = ("pytest", "mark", "unittest", "expectedFailure")

_Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
_Definition = TypeVar("_Definition", cst.ClassDef, cst.FunctionDef)


def removed(source: bytes, is_linked: Callable[[str], bool]) -> bytes:
    """Return the source without the linked tests' markers, and the imports that only those used.

    `is_linked` is given each test's name as `Class::test`. A file that cannot be parsed comes back
    as it is.
    """
    try:
        module = cst.parse_module(source)
    except (cst.ParserSyntaxError, UnicodeError):
        return source
    unmarked = module.visit(_Unmark(is_linked))
    unused = {name for name in _IMPORTED if _uses(module, name) and not _uses(unmarked, name)}
    body = _edited(unmarked.body, lambda line: _without_imports(line, unused))
    return unmarked.with_changes(body=body).bytes


def _is_marker(node: cst.CSTNode) -> bool:
    """Return whether this is a marker to remove.

    One with a condition says something lasting, such as "not on Windows", and stays.
    """
    if get_full_name_for_node(node) not in _MARKERS:
        return False
    arguments = node.args if isinstance(node, cst.Call) else ()
    return all(each.keyword and each.keyword.value != "condition" for each in arguments)


def _tests_in(body: Sequence[cst.CSTNode], prefix: str) -> list[str]:
    names = []
    for node in body:
        if isinstance(node, cst.ClassDef):
            names += _tests_in(node.body.body, f"{prefix}{node.name.value}::")
        elif isinstance(node, cst.FunctionDef) and node.name.value.startswith("test"):
            names.append(prefix + node.name.value)
    return names


class _Unmark(cst.CSTTransformer):
    def __init__(self, is_linked: Callable[[str], bool]) -> None:
        self._is_linked = is_linked
        self._prefix = ""

    def _all_linked(self, body: Sequence[cst.CSTNode]) -> bool:
        # With no test in sight, as in a class that inherits them, only a whole file's link counts.
        names = _tests_in(body, self._prefix) or [""]
        return all(self._is_linked(name) for name in names)

    def visit_ClassDef(self, node: cst.ClassDef) -> None:
        self._prefix += f"{node.name.value}::"

    def leave_ClassDef(
        self, original_node: cst.ClassDef, updated_node: cst.ClassDef
    ) -> cst.ClassDef:
        linked = self._all_linked(original_node.body.body)
        self._prefix = self._prefix.removesuffix(f"{original_node.name.value}::")
        if not linked:
            return updated_node
        return _without_markers(updated_node)

    def leave_FunctionDef(
        self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef
    ) -> cst.FunctionDef:
        if not self._is_linked(self._prefix + original_node.name.value):
            return updated_node
        return _without_markers(updated_node)

    def leave_Module(self, original_node: cst.Module, updated_node: cst.Module) -> cst.Module:
        if not self._all_linked(original_node.body):
            return updated_node
        return updated_node.with_changes(body=_edited(updated_node.body, _without_pytestmark))


def _without_markers(node: _Definition) -> _Definition:
    """Return a definition without its markers. The comments above them stay."""
    kept = []
    comments: list[cst.EmptyLine] = []
    for decorator in node.decorators:
        comments += decorator.leading_lines
        if not _is_marker(decorator.decorator):
            kept.append(decorator.with_changes(leading_lines=comments))
            comments = []
    comments += node.lines_after_decorators
    return node.with_changes(decorators=kept, lines_after_decorators=comments)


def _without_pytestmark(line: cst.SimpleStatementLine) -> cst.SimpleStatementLine | None:
    first = line.body[0]
    if not isinstance(first, cst.Assign):
        return line
    if not m.matches(first.targets[0].target, m.Name("pytestmark")):
        return line
    if not isinstance(first.value, cst.List):
        return None if _is_marker(first.value) else line
    kept = [each for each in first.value.elements if not _is_marker(each.value)]
    if not kept:
        return None
    kept[-1] = kept[-1].with_changes(comma=first.value.elements[-1].comma)
    return line.with_deep_changes(first.value, elements=kept)


def _uses(module: cst.Module, name: str) -> bool:
    imports = m.SimpleStatementLine(body=[m.Import() | m.ImportFrom()])
    return any(
        m.findall(each, m.Name(name)) for each in module.body if not m.matches(each, imports)
    )


def _without_imports(
    line: cst.SimpleStatementLine, unused: set[str]
) -> cst.SimpleStatementLine | None:
    first = line.body[0]
    if len(line.body) > 1 or not isinstance(first, cst.Import | cst.ImportFrom):
        return line
    if isinstance(first.names, cst.ImportStar):
        return line
    kept = [alias for alias in first.names if alias.asname or alias.evaluated_name not in unused]
    if not kept:
        return None
    kept[-1] = kept[-1].with_changes(comma=first.names[-1].comma)
    return line.with_deep_changes(first, names=kept)


def _edited(
    body: Sequence[_Statement],
    edit: Callable[[cst.SimpleStatementLine], cst.SimpleStatementLine | None],
) -> list[_Statement]:
    """Return the statements as edited. One that goes hands the lines above it to the next."""
    kept: list[_Statement] = []
    gone: list[_Statement] = []
    for statement in body:
        edited = edit(statement) if isinstance(statement, cst.SimpleStatementLine) else statement
        if edited is None:
            gone.append(statement)
            continue
        if gone:
            lines = _lines_above(edited, gone, is_first=not kept)
            edited = edited.with_changes(leading_lines=lines)
            gone = []
        kept.append(edited)
    return kept


def _lines_above(
    statement: _Statement, gone: list[_Statement], is_first: bool
) -> list[cst.EmptyLine]:
    """Return the comments and the gap that a statement has once those before it are gone."""
    inherited = [line for each in gone for line in each.leading_lines]
    lines = list(statement.leading_lines)
    if not lines or any(line.comment for line in inherited):
        lines = inherited + lines
    while is_first and lines and not lines[0].comment:
        lines.pop(0)
    return lines
