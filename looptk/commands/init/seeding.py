"""Rows made from failing tests, so that nobody has to type a CSV to start."""

import ast
import itertools
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from looptk.referee import links
from looptk.referee.results import CaseResult

_TEST_IN_A_FILE_NAME = r"^test_|[._](test|spec)$"
_TEST_IN_A_FUNCTION_NAME = r"(?i)^test_?"


def rows_for(
    failing: Sequence[CaseResult], taken: Collection[str], home: Path
) -> list[dict[str, str]]:
    """Return a row for each test function, and for each file that cannot be loaded yet."""
    tests = dict.fromkeys((result.file, links.name_for(result)) for result in failing)
    ids = _free_ids(taken)
    rows = []
    for file, name in tests:
        source = (home / file).read_bytes() if (home / file).is_file() else b""
        row = {
            "req_id": next(ids),
            "category": _category(file),
            "requirement_text": _description(file, links.exact_name(name) or name, source),
            "test_module": _test_module(file, name, home),
            "test_function": name,
            "validation_method": "Unit Test",
            "status": "MISSING",
            "priority": "MEDIUM",
            "phase": "1",
        }
        rows.append(row)
    return rows


def _test_module(file: str, name: str, home: Path) -> str:
    if (home / file).is_dir():
        return go_tests_in(file)
    if not name and file.endswith("_test.go"):  # it may hold only benchmarks or helpers
        return go_tests_in(posixpath.dirname(file) or ".")
    return file


def go_tests_in(folder: str) -> str:
    """Return the link for a package that fails as a whole, such as one that has only tests yet."""
    return posixpath.normpath(f"{folder}/*_test.go")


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
