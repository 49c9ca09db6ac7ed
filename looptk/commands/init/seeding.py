"""Rows made from failing tests, so that nobody has to type a CSV to start."""

import ast
import itertools
import posixpath
import re
from collections.abc import Callable, Collection, Sequence

from looptk.referee.results import CaseResult


def rows_for(
    failing: Sequence[CaseResult], taken: Collection[str], read: Callable[[str], bytes | None]
) -> list[dict[str, str]]:
    """One row for each test function, with all its cases, and one for each file that cannot be loaded yet."""
    tests = dict.fromkeys((result.file, result.name.partition("[")[0]) for result in failing)
    ids = (name for n in itertools.count(1) if (name := f"REQ-TEST-{n:03}") not in taken)
    return [
        {
            "req_id": next(ids),
            "category": re.sub(
                r"^test_|[._](test|spec)$", "", posixpath.splitext(posixpath.basename(file))[0]
            ).upper(),
            "requirement_text": _described(file, name, read(file) or b""),
            "test_module": file,
            "test_function": name,
            "validation_method": "Unit Test",
            "status": "MISSING",
            "priority": "MEDIUM",
            "phase": "1",
        }
        for file, name in tests
    ]


def _described(file: str, name: str, source: bytes) -> str:
    if not name:
        return f"The tests in {file} pass"
    function = name.rpartition("::")[2]
    try:
        nodes = [
            node
            for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.FunctionDef) and node.name == function
        ]
    except (SyntaxError, ValueError):
        nodes = []
    if len(nodes) == 1 and (docstring := ast.get_docstring(nodes[0])):
        return docstring.splitlines()[0]
    return re.sub(r"(?i)^test_?", "", function).replace("_", " ") or name
