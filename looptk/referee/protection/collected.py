"""Files of any name in which the runner finds tests. Some hold the code under test as well."""

import re
from collections import Counter

from looptk.referee.edited import Edited
from looptk.referee.reading import mentions, shapes, source, tests
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Definition, Source
from looptk.referee.runners.registry import RUNNERS
from looptk.referee.syntax.trees import Grammar

_FENCED_CODE = r"(?ms)^[ \t]*(```+|~~~+)[ {.]*(?:py|js|ts|sh|bash|console)\w*.*?^[ \t]*\1"


def holds_only_tests(file: Source) -> bool:
    """Return whether a collected file has no code under test in it."""
    if not source.is_source(file.path):
        return False
    if file.grammar is Grammar.RUST:
        return not re.search(r"(?:^|/)(?:src/|lib\.rs|main\.rs)", file.path)
    found = tests.all_in(file)
    if not found or "import.meta.vitest" in file.text:
        return False
    others = [each for each in file.definitions if each.is_function and not _is_test_code(each)]
    if file.grammar is not Grammar.PYTHON or not others:
        return True
    # Tests that call what they import are tests of that, and the rest of the file serves them.
    imported = mentions.names_from_the_project(file, found)
    called = {
        shapes.callee(call).partition(".")[0] for test in found for call in test.find(Kind.CALL)
    }
    fixtures = {name for test in found for name in shapes.parameters(test)}
    has_a_stub = any(shapes.is_unwritten(code) for code in file.find(Kind.RAISE))
    return bool((imported & called) - fixtures) and not has_a_stub


def _is_test_code(function: Definition) -> bool:
    is_a_fixture = any("fixture" in each.text for each in function.code.decorators)
    return function.name.startswith("test") or function.owner.startswith("Test") or is_a_fixture


def tests_changed_in(file: Edited) -> list[str]:
    """Return words for the tests in a source file or a document that are no longer as they were."""
    lost = _pieces(file.path, file.old) - _pieces(file.path, file.new)
    return [what for what, _ in lost]


def _pieces(path: str, text: str) -> Counter[tuple[str, object]]:
    examples = RUNNERS.load("pytest").embedded(path, text)
    if not source.is_source(path):
        examples += [" ".join(each[0].split()) for each in re.finditer(_FENCED_CODE, text)]
        return Counter(("an example that the suite runs", each) for each in examples)
    file = source.read(path, text)
    if file.grammar is not Grammar.PYTHON:
        return Counter()  # their runners know their tests
    found = tests.all_in(file)
    if not found:  # it was collected for its doctests
        return Counter(("an example that the suite runs", each) for each in examples)
    # A later definition of the same name replaces a test, so only the last one counts.
    last = {(each.owner, each.name): each for each in file.definitions}
    pieces: Counter[tuple[str, object]] = Counter()
    for each in last.values():
        if each.is_function and _is_test_code(each):
            codes = [*each.code.decorators, each.code]
            pieces[f"the test {each}", tuple(code.fingerprint for code in codes)] += 1
    return pieces
