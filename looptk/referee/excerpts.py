"""The part of a test file that a link is about."""

import ast
import fnmatch
import re

_SHORT = 1500


def of(path: str, source: str, names: tuple[str, ...]) -> str:
    if not names or len(source) < _SHORT:
        return source
    if path.endswith(".py"):
        try:
            return _python(source, names)
        except (SyntaxError, ValueError):
            return source
    lines = source.splitlines()
    words = [re.split(r"::|/| > ", name)[-1].strip("*") for name in names]
    starts = [n for n, line in enumerate(lines) if any(word in line for word in words)]
    return "\n".join(lines[max(starts[0] - 3, 0) : starts[-1] + 50]) if starts else source


def _python(source: str, names: tuple[str, ...]) -> str:
    """The named tests, and the imports, fixtures and constants that they use."""
    module, lines = ast.parse(source), source.split("\n")
    globs = [re.split(r"::|\.", name.partition("[")[0])[-1] for name in names]

    def text(node: ast.stmt) -> str:
        first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
        return "\n".join(lines[first - 1 : node.end_lineno])

    def wanted(node: ast.stmt) -> bool:
        return any(fnmatch.fnmatchcase(getattr(node, "name", ""), glob) for glob in globs)

    shown = {node: text(node) for node in module.body if wanted(node)}
    for node in module.body:
        if isinstance(node, ast.ClassDef) and node not in shown and any(map(wanted, node.body)):
            members = [
                each
                for each in node.body
                if wanted(each) or not getattr(each, "name", "").startswith("test")
            ]
            shown[node] = "\n".join([lines[node.lineno - 1], *map(text, members)])
    if not shown:
        return source
    # Twice, so that what a fixture or a helper itself uses is shown too.
    for _ in range(2):
        used = set(re.findall(r"\w+", "\n".join(shown.values())))
        for node in module.body:
            if (
                ast.unparse(node.targets[0])
                if isinstance(node, ast.Assign)
                else getattr(node, "name", None)
            ) in used:
                shown.setdefault(node, text(node))
    used = {"*", *re.findall(r"\w+", "\n".join(shown.values()))}
    for node in module.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [
                alias
                for alias in node.names
                if (alias.asname or alias.name).partition(".")[0] in used
            ]
            shown.update({node: ast.unparse(node)} if node.names else {})
    return "\n\n".join(shown[node] for node in module.body if node in shown)
