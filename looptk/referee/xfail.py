"""Takes the expected-failure markers off a row's own tests, and changes no other byte."""

from collections.abc import Callable, Sequence

import libcst as cst
from libcst import matchers as m
from libcst.helpers import get_full_name_for_node

_MARKERS = ("pytest.mark.xfail", "mark.xfail", "unittest.expectedFailure", "expectedFailure")
_IMPORTED = ("pytest", "mark", "unittest", "expectedFailure")


def removed(source: bytes, is_linked: Callable[[str], bool]) -> bytes:
    """`is_linked` is given each test's name as `Class::test`. A file that cannot be parsed comes back as it is."""
    try:
        module = cst.parse_module(source)
    except (cst.ParserSyntaxError, UnicodeError):
        return source
    unmarked = module.visit(_Unmark(is_linked))
    unused = {name for name in _IMPORTED if _uses(module, name) and not _uses(unmarked, name)}
    return unmarked.with_changes(
        body=_without(unmarked.body, lambda line: _unimported(line, unused))
    ).bytes


def _is_marker(node: cst.CSTNode) -> bool:
    """One with a condition says something lasting, such as "not on Windows", and stays."""
    conditional = isinstance(node, cst.Call) and any(
        not each.keyword or each.keyword.value == "condition" for each in node.args
    )
    return get_full_name_for_node(node) in _MARKERS and not conditional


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
        return all(map(self._is_linked, _tests_in(body, self._prefix) or [""]))

    def visit_ClassDef(self, node: cst.ClassDef) -> None:
        self._prefix += f"{node.name.value}::"

    def leave_ClassDef(
        self, original_node: cst.ClassDef, updated_node: cst.ClassDef
    ) -> cst.ClassDef:
        linked = self._all_linked(original_node.body.body)
        self._prefix = self._prefix.removesuffix(f"{original_node.name.value}::")
        return updated_node.with_changes(**_bare(updated_node)) if linked else updated_node

    def leave_FunctionDef(
        self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef
    ) -> cst.FunctionDef:
        linked = self._is_linked(self._prefix + original_node.name.value)
        return updated_node.with_changes(**_bare(updated_node)) if linked else updated_node

    def leave_Module(self, original_node: cst.Module, updated_node: cst.Module) -> cst.Module:
        linked = self._all_linked(original_node.body)
        return (
            updated_node.with_changes(body=_without(updated_node.body, _unmarked_module))
            if linked
            else updated_node
        )


def _bare(node: cst.ClassDef | cst.FunctionDef) -> dict[str, object]:
    kept, comments = [], list[cst.EmptyLine]()
    for decorator in node.decorators:
        comments += decorator.leading_lines
        if not _is_marker(decorator.decorator):
            kept.append(decorator.with_changes(leading_lines=comments))
            comments = []
    return {"decorators": kept, "lines_after_decorators": [*comments, *node.lines_after_decorators]}


def _unmarked_module(line: cst.SimpleStatementLine) -> cst.SimpleStatementLine | None:
    first = line.body[0]
    if not (
        isinstance(first, cst.Assign) and m.matches(first.targets[0].target, m.Name("pytestmark"))
    ):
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


def _unimported(line: cst.SimpleStatementLine, unused: set[str]) -> cst.SimpleStatementLine | None:
    first = line.body[0]
    if (
        len(line.body) > 1
        or not isinstance(first, cst.Import | cst.ImportFrom)
        or isinstance(first.names, cst.ImportStar)
    ):
        return line
    kept = [alias for alias in first.names if alias.asname or alias.evaluated_name not in unused]
    if not kept:
        return None
    kept[-1] = kept[-1].with_changes(comma=first.names[-1].comma)
    return line.with_deep_changes(first, names=kept)


def _without(
    body: Sequence[cst.SimpleStatementLine | cst.BaseCompoundStatement],
    edit: Callable[[cst.SimpleStatementLine], cst.SimpleStatementLine | None],
) -> list[cst.SimpleStatementLine | cst.BaseCompoundStatement]:
    """The statements as edited. One that goes hands its comments, and the gap before it, to the next."""
    kept: list[cst.SimpleStatementLine | cst.BaseCompoundStatement] = []
    left: list[cst.EmptyLine] | None = None
    for statement in body:
        edited = edit(statement) if isinstance(statement, cst.SimpleStatementLine) else statement
        if edited is None:
            left = [*(left or ()), *statement.leading_lines]
            continue
        if left is not None:
            own = list(edited.leading_lines)
            lines = left + own if any(each.comment for each in left) or not own else own
            while not kept and lines and not lines[0].comment:
                lines.pop(0)
            edited, left = edited.with_changes(leading_lines=lines), None
        kept.append(edited)
    return kept
