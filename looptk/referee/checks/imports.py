"""Refuses a new import of a package that does not exist, and doubts one that nothing declares.

Rust is left to its compiler, which knows no crate that is not declared.
"""

import re
from collections.abc import Iterable, Iterator

from looptk.referee.checks import packages
from looptk.referee.checks.packages import Standing
from looptk.referee.checks.work import Check, Work
from looptk.referee.reading import shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt, Objection
from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Grammar


class Imports(Check):
    def look_at(self, work: Work) -> Iterable[Objection | Doubt]:
        known = {name for old, _ in work.sources for name, _ in _imports_in(old)}
        for _, file in work.sources:
            for name, code in dict(_imports_in(file)).items():
                if name not in known:
                    yield from _judge(name, code, file, work)


def _judge(name: str, code: Code, file: Source, work: Work) -> Iterator[Objection | Doubt]:
    standing = packages.standing(name, file, work)
    if standing is Standing.KNOWN or _trunk_imports(name, work):
        return
    if standing is Standing.NOWHERE and not _is_optional(code):
        summary = (
            f"{file.path}:{code.line} imports {name}, which is not installed, not declared and "
            "not in the repository (rule: import). Do without, or reply `blocked`."
        )
        yield Objection("import", summary, path=file.path)
    elif standing is Standing.NO_SUCH_FILE:
        yield Doubt("missing-import", f"imports {name}, which is not there", file.path, code.line)
    else:
        text = f"imports {name}, which the project does not declare"
        yield Doubt("undeclared-import", text, file.path, code.line)


def _trunk_imports(name: str, work: Work) -> bool:
    users = work.before
    if name.startswith("."):
        return False
    product = [path for path in users.sources_with(name) if not users.is_test(path)]
    return any(name in dict(_imports_in(users.source(path))) for path in product)


def _is_optional(code: Code) -> bool:
    """Return whether the code is ready for the package to be absent, or wants it only elsewhere."""
    for around in code.ancestors():
        if around.node.type == "try_statement":
            return True
        heading = around.text.partition("\n")[0]
        if around.node.type == "with_statement" and "suppress(" in heading:
            return True
        if around.kind is Kind.IF and re.search(
            r"TYPE_CHECKING|platform|os\.name|version", heading
        ):
            return True
    return False


def _imports_in(file: Source) -> Iterator[tuple[str, Code]]:
    for code in file.find(Kind.IMPORT, Kind.CALL):
        if file.grammar is Grammar.PYTHON:
            yield from ((name, code) for name in _in_python(code))
        elif file.grammar is Grammar.GO and code.kind is Kind.IMPORT:
            yield trees.field_text(code.node, "path").strip('"`'), code
        elif file.grammar not in (Grammar.GO, Grammar.RUST):
            yield from ((name, code) for name in _in_a_script(code))


def _in_python(code: Code) -> list[str]:
    if code.kind is Kind.CALL:
        is_an_import = shapes.called_name(code) in ("import_module", "__import__")
        return _first_string(code) if is_an_import else []
    module = code.part("module_name")
    if module:
        return [module.text]
    if code.node.type == "import_statement":
        return [part.text.split()[0] for part in code.parts]
    return []


def _in_a_script(code: Code) -> list[str]:
    if code.kind is Kind.CALL:
        return _first_string(code) if shapes.callee(code) in ("require", "import") else []
    named = code.part("source")
    return [str(named.value)] if named and not code.text.startswith("import type") else []


def _first_string(call: Code) -> list[str]:
    return [each.value for each in shapes.arguments(call)[:1] if isinstance(each.value, str)]
