"""Helpers that only tests use, in files that no pattern takes for tests."""

import re
from collections.abc import Iterator

from looptk.referee.edited import Edited
from looptk.referee.protection.users import Users
from looptk.referee.reading import mentions, shapes, source, tests
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Definition, Source

_FILE_OF_HELPERS = r"""(?ix)
    (?:^|/) _?
    (?: testing | test[_-]?(?:utils?|help(?:ers?)?|support|kit|tools|lib|data|cases) )
    [/.]
"""
_ASSERTS = r"_?(?:[aA]ssert|[eE]xpect)(?![a-z])"
_MAY_ASSERT = r"(?i)_?(?:check|verify|must|should|same|ensure|require|compare)"


def changed_in(file: Edited, users: Users) -> Iterator[str]:
    """Yield words for each helper of the tests that is no longer as it was."""
    old = source.read(file.path, file.old)
    helpers = _helpers_in(old)
    if not helpers:
        return
    new = source.read(file.path, file.new)
    for helper in helpers:
        parts = _with_what_it_uses(helper, old)
        has_changed = any(_versions(old, each) != _versions(new, each) for each in parts)
        if has_changed and serves_only_tests(helper, old, users):
            yield f"{helper}, a helper that only tests use"


def _helpers_in(file: Source) -> list[Definition]:
    written = [each for each in file.definitions if not shapes.is_a_stub(each.code)]
    if re.search(_FILE_OF_HELPERS, file.path):
        return written
    return [each for each in written if each.is_function and _checks_for_tests(each)]


def _checks_for_tests(function: Definition) -> bool:
    listed = function.code.part("parameters")
    if listed and re.search(r"\btesting\.TB?\b", listed.text):
        return True
    if any("fixture" in each.text for each in function.code.decorators):
        return True
    if re.match(_ASSERTS, function.name):
        return True
    body = shapes.body_of(function.code)
    if not body or not shapes.is_assertion(_last_of(body)):
        return False
    return bool(re.match(_MAY_ASSERT, function.name)) or not any(map(_has_an_effect, body))


def _last_of(body: list[Code]) -> Code:
    last = body[-1]
    inner = shapes.body_of(last) if last.kind is Kind.LOOP else []
    return inner[-1] if inner else last


def _has_an_effect(statement: Code) -> bool:
    if statement.kind is Kind.ASSIGNMENT:
        changed = shapes.target(statement)
        return changed is not None and changed.kind in (Kind.MEMBER, Kind.SUBSCRIPT)
    return not shapes.is_assertion(_last_of([statement]))


def _with_what_it_uses(helper: Definition, file: Source) -> list[Definition]:
    """Return a helper, and what nothing else in its file uses, such as its tolerance."""
    used = shapes.names_used(helper.code)
    others = [
        each for each in file.definitions if each.is_function and each.code is not helper.code
    ]
    shared = {name for each in others if not _checks_for_tests(each) for name in _inside(each)}
    variables = [each for each in file.definitions if not each.is_function and not each.owner]
    return [helper, *(each for each in variables if each.name in used - shared)]


def _inside(function: Definition) -> set[str]:
    return {name for code in shapes.body_of(function.code) for name in shapes.names_used(code)}


def _versions(file: Source, like: Definition) -> list[int]:
    return [each.code.fingerprint for each in file.definitions if str(each) == str(like)]


def serves_only_tests(definition: Definition, file: Source, users: Users) -> bool:
    """Return whether tests use this, the product does not, and it is not itself under test."""
    name = definition.name
    module = mentions.stem(file.path)
    if mentions.is_named_in(users.requirement, name) or file.path in users.requirement:
        return False
    own_names = {each.name for each in file.definitions if not _is_another_function(each, file)}
    if users.linked and not users.names_under_test - own_names - {module, name}:
        return False
    helpers = _helpers_in(file)
    others = [each for each in file.definitions if each.is_function and each not in helpers]
    if any(name in _inside(each) for each in others if each != definition):
        return False

    paths = [path for path in users.sources_with(name) if path != file.path]
    using = [each for each in map(users.source, paths) if name in shapes.names_used(each.root)]
    if not using or not all(users.is_test(each.path) for each in using):
        return False
    titles = [tests.title(test) for each in using for test in tests.all_in(each)]
    is_tested = any(mentions.is_named_in(title, name) for title in titles)
    return not is_tested and not _has_tests_of_its_own(file, users)


def _is_another_function(definition: Definition, file: Source) -> bool:
    return not re.search(_FILE_OF_HELPERS, file.path) and not _checks_for_tests(definition)


def _has_tests_of_its_own(file: Source, users: Users) -> bool:
    """A module such as `testing` may be a product, made for the tests of the project's users."""
    module = mentions.stem(file.path)
    if not re.search(_FILE_OF_HELPERS, f"{module}."):
        return False
    its_tests = rf"(?:^|/)(?:test_{module}|{module}[._](?:test|spec))\.\w+$"
    return any(re.search(its_tests, path) for path in users.sources_with(module))
