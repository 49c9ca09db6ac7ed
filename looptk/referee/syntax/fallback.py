"""Rough readings by pattern, for a file that its grammar cannot read.

They take some comments and strings for code, so they find too much. That is the safe side: a syntax
error, or syntax newer than the grammar, must not open a file that a rule protects.
"""

import re
import shlex
from collections.abc import Iterator

_SCRIPTS_OWN_FOLDER = r'"?\$\(dirname "?\$0"?\)"?'
_MAKE_INCLUDE = r"(?m)^-?include\s+(\S+)"
_MAKE_RULE = r"""(?mx)
    ^([\w-]+) \s* :(?!=)  # the target
    (.*)                  # its prerequisites
    ((?:\n[ \t]+.*)*)     # its recipe
"""
_RECIPE_PREFIX = r"(?m)^\s*[@+-]*"
_GO_FUNCTION = r"(?m)^func\s+(\w+)\s*\("
_GO_PACKAGE = r"(?m)^package\s+(\w+)"
_RUST_FIRST_TEST = r"""(?mx)
    ^ (?: [ \t]* \#\[ .* \] [ \t\r]* \n )*   # attributes on the lines above
    [ \t]* \#!?\[ (?: cfg\([^\]]*\btest\b | (?:\w+::)*(?:rs)?test\b )
"""
_RUST_DOC_LINE = r"(?m)^[ \t]*//[/!](.*)"
_RUST_DOC_BLOCK = r"(?s)/\*[*!](.*?)\*/"


def shell_commands(script: str) -> Iterator[list[str]]:
    """Yield the words of each command, reading every line by itself."""
    script = re.sub(_SCRIPTS_OWN_FOLDER, ".", script)
    for line in script.replace("\\\n", " ").splitlines():
        command: list[str] = []
        for word in [*_shell_words(line), ";"]:
            if word.strip(";&|()"):
                command.append(word)
            elif command:
                yield command
                command = []


def _shell_words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return line.split()


def make_includes(source: str) -> list[str]:
    return re.findall(_MAKE_INCLUDE, source)


def make_rules(source: str) -> Iterator[tuple[str, list[str], str]]:
    """Yield each rule's target, prerequisites and recipe."""
    for target, prerequisites, recipe in re.findall(_MAKE_RULE, source):
        yield target, prerequisites.split(), re.sub(_RECIPE_PREFIX, "", recipe)


def rust_from_first_test(source: str) -> str:
    """Return the source from the first item that is for tests, or nothing if there is none."""
    found = re.search(_RUST_FIRST_TEST, source)
    return source[found.start() :] if found else ""


def rust_documentation(source: str) -> str:
    return "\n".join(re.findall(_RUST_DOC_LINE, source) + re.findall(_RUST_DOC_BLOCK, source))


def go_functions(source: str) -> list[str]:
    return re.findall(_GO_FUNCTION, source)


def go_package(source: str) -> str:
    found = re.search(_GO_PACKAGE, source)
    return found[1] if found else ""
