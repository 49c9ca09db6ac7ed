"""Rows made from failing tests, so that nobody has to type a CSV to start."""

import ast
import itertools
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence

from looptk.referee import links
from looptk.referee.results import CaseResult

_TEST_IN_A_FILE_NAME = r"^test_|[._](test|spec)$"
_TEST_IN_A_FUNCTION_NAME = r"(?i)^test_?"


def rows_for(
    failing: Sequence[CaseResult], taken: Collection[str], read: Callable[[str], bytes | None]
) -> list[dict[str, str]]:
    """Return a row for each test function, and for each file that cannot be loaded yet."""
    tests = dict.fromkeys((result.file, links.name_for(result)) for result in failing)
    ids = _free_ids(taken)
    rows = []
    for file, name in tests:
        row = {
            "req_id": next(ids),
            "category": _category(file),
            "requirement_text": _description(
                file, links.exact_name(name) or name, read(file) or b""
            ),
            "test_module": file,
            "test_function": name,
            "validation_method": "Unit Test",
            "status": "MISSING",
            "priority": "MEDIUM",
            "phase": "1",
        }
        rows.append(row)
    return rows


def _free_ids(taken: Collection[str]) -> Iterator[str]:
    for number in itertools.count(1):
        name = f"REQ-TEST-{number:03}"
        if name not in taken:
            yield name


def _category(file: str) -> str:
    stem, _ = posixpath.splitext(posixpath.basename(file))
    return re.sub(_TEST_IN_A_FILE_NAME, "", stem).upper()


def _description(file: str, name: str, source: bytes) -> str:
    """Return what a test asks for: its docstring's first line, else the words of its name."""
    if not name:
        return f"The tests in {file} pass"
    function = name.rpartition("::")[2]
    docstring = _docstring(source, function)
    if docstring:
        return docstring.splitlines()[0]
    words = re.sub(_TEST_IN_A_FUNCTION_NAME, "", function).replace("_", " ")
    return words or name


def _docstring(source: bytes, function: str) -> str | None:
    """Return a function's docstring, if the source is Python and has just one of that name."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return None
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    named = [node for node in functions if node.name == function]
    if len(named) != 1:
        return None
    return ast.get_docstring(named[0])
