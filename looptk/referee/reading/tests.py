"""Finds tests in a file, and what else in that file they use."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from looptk.referee.reading import mentions, shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source, is_for_tests
from looptk.referee.syntax.trees import Grammar

_BLOCKS_OF_SCRIPTS = r"(?:describe|suite|context|test|it)(?:\.\w+)*"
_TEST_OF_A_SCRIPT = r"(?:test|it)(?:\.\w+)*"
_SEPARATOR = r"::|/| > |\."
_IDLE_FIXTURES = {"caplog", "capsys", "monkeypatch", "request", "tmp_path", "tmpdir"}
_TOOLS_OF_A_TEST = r"assert|require|console|self"
_ONLY_ASSERTS = r"""(?x)
    assert (?: _eq | _ne )? | print (?: ln )? | console\.log | expect | t\.\w+ | self\.assert\w*
    | (?: t\. )? (?: assert | require ) \. [\w.]+ | expect\( .* \) [.\w]+
"""
_SET_UP = ("setUp", "setUpClass", "setup_method", "setup_class", "setup")


def all_in(source: Source) -> list[Code]:
    """Return a file's tests: functions, or in JavaScript the calls of `test` and `it`."""
    if source.grammar is Grammar.RUST:
        return [code for code in source.root.find(Kind.FUNCTION) if is_for_tests(code)]
    if source.grammar in (Grammar.PYTHON, Grammar.GO):
        prefixes = ("test",) if source.grammar is Grammar.PYTHON else ("Test", "Example", "Fuzz")
        functions = [each for each in source.all_definitions if each.is_function]
        return [each.code for each in functions if each.name.startswith(prefixes)]
    calls = source.root.find(Kind.CALL)
    return [call for call in calls if _is_titled(call, _TEST_OF_A_SCRIPT)]


def _is_titled(code: Code, function: str) -> bool:
    if code.kind is not Kind.CALL or len(shapes.arguments(code)) < 2:
        return False
    return bool(re.match(rf"{function}(?:\(|`|$)", shapes.callee(code)))


def title(test: Code) -> str:
    if test.kind is Kind.CALL:
        return str(shapes.arguments(test)[0].value or "")
    return shapes.name_of(test)


def full_title(test: Code) -> tuple[str, ...]:
    """Return its title, with those of the classes and blocks around it."""
    return title(test), *_titles_around(test)


def named(source: Source, names: Sequence[str]) -> list[Code]:
    """Return the tests that these names of a link mean. With no names, that is all of them."""
    tests = all_in(source)
    if not names:
        return tests
    found = []
    for name in names:
        whole = name.strip('"').removesuffix("()")
        pieces = [whole, *reversed(re.split(_SEPARATOR, whole.partition("[")[0]))]
        for piece in pieces:
            matching = [test for test in tests if _goes_by(test, piece)]
            if matching:
                found += _best_placed(matching, pieces)
                break
    return list(dict.fromkeys(found))


def _titles_around(test: Code) -> list[str]:
    blocks = [each for each in test.ancestors() if _is_titled(each, _BLOCKS_OF_SCRIPTS)]
    types = [each for each in test.ancestors() if each.kind is Kind.TYPE]
    return [title(each) for each in blocks + types]


def _goes_by(test: Code, name: str) -> bool:
    titles = [title(test), *_titles_around(test)]
    return any(each == name or fnmatchcase(each, name) for each in titles)


def _best_placed(tests: list[Code], pieces: list[str]) -> list[Code]:
    """Of tests with one title, return those in the class or block that the name gives, if any."""
    placed = [test for test in tests if set(_titles_around(test)) & set(pieces)]
    return placed or tests


def with_what_they_use(source: Source, tests: Sequence[Code]) -> list[Code]:
    """Return the tests, with their decorators and the file's own test code that they name."""
    in_product = set(source.definitions) if _has_a_product(source) else set()
    other_tests = set(all_in(source))
    by_name: dict[str, list[Code]] = {}
    for each in source.all_definitions:
        is_a_group = each.code.kind is Kind.TYPE and not other_tests.isdisjoint(each.code.walk())
        if each not in in_product and each.code not in other_tests and not is_a_group:
            by_name.setdefault(each.name, []).append(each.code)

    found = list(tests)
    for test in tests:
        found += _surroundings(test)
    # The list grows while it is read.
    for code in found:
        used = [other for word in sorted(code.words) for other in by_name.pop(word, [])]
        found += [*code.decorators, *used]
    return list(dict.fromkeys(found))


def _has_a_product(source: Source) -> bool:
    """Return whether the tests are inside the file that they test."""
    has_inline_tests = any(is_for_tests(part) for part in source.root.parts)
    return has_inline_tests and not re.search(r"(?:^|/|_)tests?(?:/|\.rs$)", source.path)


def _surroundings(test: Code) -> list[Code]:
    """Return the set-up around a test: `setUp`, `beforeEach`, a loop over cases, variables."""
    found = []
    for around in test.ancestors():
        if around.kind is Kind.LOOP:
            found += [part for part in around.parts if part.field != "body"]
        elif around.kind is Kind.CALL and shapes.called_name(around) == "forEach":
            found += around.parts[:1]
        elif around.kind is Kind.BLOCK and around.parent:
            found += [part for part in around.parts if _is_set_up(part)]
    return found


def _is_set_up(code: Code) -> bool:
    if code.kind is Kind.CALL:
        return shapes.called_name(code).startswith("before")
    return code.kind is Kind.ASSIGNMENT or shapes.name_of(code) in _SET_UP


def is_placeholder(test: Code) -> bool:
    """Return whether a test uses nothing at all, so that no code could make it fail."""
    functions = test.find(Kind.FUNCTION)
    if not functions:
        return False
    function = functions[0] if test.kind is Kind.FUNCTION else shapes.arguments(test)[-1]
    if function.kind is not Kind.FUNCTION or _has_work_done_for_it(function):
        return False
    body = shapes.body_of(function)
    assignments = [code for statement in body for code in statement.find(Kind.ASSIGNMENT)]
    own = _cases_of(function) | {shapes.name_of(code) for code in assignments}
    return all(_is_idle(statement, own) for statement in body)


def _has_work_done_for_it(function: Code) -> bool:
    """A fixture, or a decorator, may do all that the test is there for."""
    if function.node.type != "function_definition":
        return any("test" not in each.text for each in function.decorators)
    fixtures = set(shapes.parameters(function)) - _cases_of(function) - _IDLE_FIXTURES
    used = {name for each in function.decorators for name in mentions.roots(each)}
    are_marks = all(re.match(r"@pytest\.mark\.(?!usefix)", d.text) for d in function.decorators)
    return bool(fixtures or used - {"pytest"}) or not are_marks


def _cases_of(function: Code) -> set[str]:
    """Return the parameters that a decorator gives values to."""
    direct = [each for each in function.decorators if "indirect" not in each.words]
    return set(shapes.parameters(function)) & {word for each in direct for word in each.words}


def _is_idle(statement: Code, own_names: set[str]) -> bool:
    if statement.kind is Kind.IMPORT:
        return False
    for code in statement.walk():
        if code.node.child_by_field_name("type") or code.node.type == "struct_expression":
            return False  # that a type is there may be what is tested
        if code.kind is Kind.CALL and not re.fullmatch(_ONLY_ASSERTS, shapes.callee(code)):
            return False
        is_called = any(each.field == "function" for each in code.ancestors())
        is_a_tool = code.text == "t" or (is_called and re.fullmatch(_TOOLS_OF_A_TEST, code.text))
        if code.kind is Kind.NAME and code.text not in own_names and not is_a_tool:
            return False
    return True
