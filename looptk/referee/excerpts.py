"""The part of a test file that a link is about."""

import ast
import fnmatch
import re

from looptk.referee.syntax import go, javascript, rust, trees
from looptk.referee.syntax.python import defined_name
from looptk.referee.syntax.trees import Definition, Grammar

_SHORT_FILE = 1500
_LINES_BEFORE = 3
_LINES_AFTER = 50
_NAME_SEPARATOR = r"::|/| > "


def of(path: str, source: str, names: tuple[str, ...]) -> str:
    """Return the named tests of a long file. A short file, or one without them, comes whole."""
    if not names or len(source) < _SHORT_FILE:
        return source
    if path.endswith(".py"):
        return _python(source, names) or source
    return _by_definition(path, source, names) or _by_mention(source, names) or source


def _by_definition(path: str, source: str, names: tuple[str, ...]) -> str:
    """Return the named tests and the functions that they call, or nothing if one is not found."""
    definitions = _definitions(path, source)
    lines = source.split("\n")
    shown = set()
    for name in names:
        tests = _definitions_named(name, definitions)
        if not tests:
            return ""
        shown.update(tests)
    code = "\n".join(_lines_of(each, lines) for each in shown)
    called = set(re.findall(r"(\w+)\(", code))
    shown.update(each for each in definitions if each.name in called)

    pieces = []
    shown_up_to = 0
    for each in sorted(shown, key=lambda each: (each.first_line, -each.last_line)):
        if each.last_line > shown_up_to:
            pieces.append(_lines_of(each, lines))
            shown_up_to = each.last_line
    return "\n\n".join(pieces)


def _definitions(path: str, source: str) -> list[Definition]:
    grammar = trees.grammar_for(path)
    match grammar:
        case Grammar.GO:
            return go.definitions(source)
        case Grammar.RUST:
            return rust.definitions(source)
        case Grammar.JAVASCRIPT | Grammar.TYPESCRIPT | Grammar.TSX:
            return javascript.definitions(grammar, source)
    return []


def _definitions_named(name: str, definitions: list[Definition]) -> list[Definition]:
    """Return those that the name's innermost known part means: `TestX`, for `TestX/case`."""
    for part in [name, *reversed(re.split(_NAME_SEPARATOR, name))]:
        found = [each for each in definitions if fnmatch.fnmatchcase(each.name, part)]
        if found:
            return found
    return []


def _lines_of(definition: Definition, lines: list[str]) -> str:
    return "\n".join(lines[definition.first_line - 1 : definition.last_line])


def _by_mention(source: str, names: tuple[str, ...]) -> str:
    """Return the lines from the first mention of a name to well after the last."""
    lines = source.splitlines()
    words = [re.split(_NAME_SEPARATOR, name)[-1].strip("*") for name in names]
    mentions = [number for number, line in enumerate(lines) if any(word in line for word in words)]
    if not mentions:
        return ""
    start = max(mentions[0] - _LINES_BEFORE, 0)
    return "\n".join(lines[start : mentions[-1] + _LINES_AFTER])


def _python(source: str, names: tuple[str, ...]) -> str:
    """Return the named tests, and the imports, fixtures and constants that they use."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):
        return ""
    lines = source.split("\n")
    globs = [re.split(r"::|\.", name.partition("[")[0])[-1] for name in names]
    shown = _python_tests(module, lines, globs)
    if not shown:
        return ""
    # Twice, so that what a fixture or a helper itself uses is shown too.
    for _ in range(2):
        used = _words_in(shown)
        for node in module.body:
            if _bound_name(node) in used:
                shown.setdefault(node, _statement(node, lines))
    used = {"*", *_words_in(shown)}
    for node in module.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [alias for alias in node.names if _imported_name(alias) in used]
            if node.names:
                shown[node] = ast.unparse(node)
    return "\n\n".join(shown[node] for node in module.body if node in shown)


def _python_tests(module: ast.Module, lines: list[str], globs: list[str]) -> dict[ast.stmt, str]:
    """Return the text of each statement that has a wanted test. A class loses its other tests."""

    def is_wanted(node: ast.stmt) -> bool:
        return any(fnmatch.fnmatchcase(defined_name(node), glob) for glob in globs)

    shown = {}
    for node in module.body:
        if is_wanted(node):
            shown[node] = _statement(node, lines)
        elif isinstance(node, ast.ClassDef) and any(is_wanted(each) for each in node.body):
            pieces = [lines[node.lineno - 1]]
            for member in node.body:
                if is_wanted(member) or not defined_name(member).startswith("test"):
                    pieces.append(_statement(member, lines))
            shown[node] = "\n".join(pieces)
    return shown


def _statement(node: ast.stmt, lines: list[str]) -> str:
    decorators = getattr(node, "decorator_list", ())
    first = min(each.lineno for each in (node, *decorators))
    return "\n".join(lines[first - 1 : node.end_lineno])


def _words_in(shown: dict[ast.stmt, str]) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(shown.values())))


def _bound_name(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0])
    return defined_name(node)


def _imported_name(alias: ast.alias) -> str:
    return (alias.asname or alias.name).partition(".")[0]
