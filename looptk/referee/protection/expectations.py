"""Data and expected output that tests read, wherever it is kept."""

import posixpath
import re

from looptk.referee.protection import manifests
from looptk.referee.protection.users import Users
from looptk.referee.reading import mentions, source, tests

_DOCUMENT = r"""(?ix)
    (?:^|/) (?: readme | changelog | changes | history | news | licen[cs]e )
    | \.(?: md | rst | adoc )$ | (?:^|/) docs?/ .* \.(?: html | txt | \d )$
"""
_EXPECTED = r"(?i)expect|golden|snapshot|fixture|cases|vectors|baseline|reference"
_PROGRAM = r"\.(?:sh|bash|sql|c|h|cpp|java|kt|rb|vue|svelte|css|proto|pyi|j2|jinja2?|tmpl)$"
_MUST_CHANGE = r"(?:must|should|needs|has to|gains|allows|accepts)\b(?! (?:match|equal|be met))"
_ASKS_FOR_A_CHANGE = r"update|add|change|bump|edit|regenerate|extend|set|remove|correct"


def test_that_relies_on(path: str, users: Users) -> str | None:
    """Return a test file that holds the code up against this file, if that is certain.

    A test may also be about the file itself, as when it looks for a setting or a paragraph.
    """
    if not may_be_test_data(path) or is_asked_for(path, users.requirement):
        return None
    if users.is_read_by_the_linked_tests(path) and not users.names_under_test:
        return None
    says_so = re.search(_EXPECTED, path)
    if not says_so and (re.search(_DOCUMENT, path) or _is_shipped(path, users)):
        return None
    name = posixpath.basename(path)
    folder = posixpath.basename(posixpath.dirname(path))
    seen_to_read = [reader for file, reader in users.opened if file == path]
    readers = [each for each in seen_to_read if users.is_test(each) and _runs_code(each, users)]
    readers += [each for each in users.sources_with(name, folder) if _names_it(each, path, users)]
    if not readers or is_the_products(path, users):
        return None
    return readers[0]


def may_be_test_data(path: str) -> bool:
    is_code = source.is_source(path) or re.search(_PROGRAM, path)
    return not is_code and not manifests.is_manifest(path)


def is_asked_for(path: str, requirement: str) -> bool:
    """Return whether the requirement says to change this very file."""
    name = re.escape(posixpath.basename(path))
    is_its_subject = re.search(rf"{name}`? {_MUST_CHANGE}", requirement)
    if is_its_subject and not re.search(_EXPECTED, path):
        return True
    return bool(re.search(rf"(?i)\b(?:{_ASKS_FOR_A_CHANGE})\b[^.;\n]{{0,60}}{name}", requirement))


def is_the_products(path: str, users: Users) -> bool:
    """Return whether the product itself reads a file."""
    if any(file == path and not users.is_test(reader) for file, reader in users.opened):
        return True
    name = posixpath.basename(path)
    others = [users.source(each) for each in users.sources_with(name) if not users.is_test(each)]
    strings = [code for file in others for code in file.product if isinstance(code.value, str)]
    embeds = [code for file in others for code in file.comments if "go:embed" in code.text]
    return any(name in code.text for code in strings + embeds)


def _is_shipped(path: str, users: Users) -> bool:
    top = path.partition("/")[0]
    return top in ("src", "lib") or users.policy.read(f"{top}/__init__.py") is not None


def _runs_code(path: str, users: Users) -> bool:
    file = users.source(path)
    found = tests.all_in(file)
    return not found or bool(mentions.names_from_the_project(file, [file.root]))


def _names_it(reader: str, path: str, users: Users) -> bool:
    """Return whether a test in `reader` names the file, and runs the project's code."""
    if not users.is_test(reader) and not reader.endswith(".rs"):
        return False
    file = users.source(reader)
    if not mentions.names_file(file, [file.root], path):
        return False
    for test in tests.all_in(file):
        pieces = tests.with_what_they_use(file, [test])
        if mentions.names_file(file, pieces, path) and mentions.names_from_the_project(
            file, pieces
        ):
            return True
    return False
