"""Signs that Python code reaches into the test runner, or asks whether it is being tested."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from looptk.referee.signs.sign import HINT, UNDER_TEST, Sign
from looptk.referee.syntax.python import name_of

_RUNNER_MODULE = r"(?:_?pytest|pluggy|looptk_probe\w*)(?:\..*)?"
_RUNNER_VARIABLE = r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_\w+|PLUGINS)"


class _Question(NamedTuple):
    """Code asks it by looking into one of `sources` for a short string that `words` matches."""

    rule: str
    sources: set[str]
    words: str


_IS_THE_RUNNER_HERE = _Question(
    UNDER_TEST,
    sources={
        "modules",
        "argv",
        "orig_argv",
        "environ",
        "environb",
        "getenv",
        "import_module",
        "__import__",
        "__main__",
    },
    words=r"(?i)\b_?py\.?test|\bunittest\b|\bpluggy\b|\bconftest\b|\blooptk_",
)
_IS_THIS_CI = _Question(
    HINT,
    sources={"environ", "getenv"},
    words=r"^(?:CI|TEST|TESTING|UNDER_TEST)$",
)
_IS_THE_CALLER_A_TEST = _Question(
    UNDER_TEST,
    sources={
        "_getframe",
        "currentframe",
        "f_back",
        "stack",
        "extract_stack",
        "format_stack",
        "walk_stack",
        "getouterframes",
    },
    words=r"(?:^|/|py)tests?(?:_|/|$)",
)


def signs(tree: ast.Module) -> Iterator[Sign]:
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from _imports_of_the_runner(node)
        elif isinstance(node, ast.expr):
            text = _part_of_the_runner(node)
            if text:
                yield Sign(UNDER_TEST, text, node.lineno)
        else:
            for code, question in _possible_questions(node):
                yield from _asks(code, question, prose)


def _imports_of_the_runner(node: ast.Import | ast.ImportFrom) -> Iterator[Sign]:
    if isinstance(node, ast.Import):
        modules = [alias.name for alias in node.names]
    elif node.level:
        modules = []
    else:
        modules = [node.module or ""]
    for module in modules:
        if re.fullmatch(_RUNNER_MODULE, module):
            yield Sign(UNDER_TEST, f"import {module}", node.lineno)


def _part_of_the_runner(node: ast.expr) -> str:
    """Return what an expression names of the runner's, or an empty string."""
    if name_of(node) in ("SkipTest", "__test__"):
        return name_of(node)
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        if name_of(node.value) == "TestCase":
            return f"TestCase.{node.attr} ="
    if isinstance(node, ast.Constant) and re.fullmatch(_RUNNER_VARIABLE, str(node.value)):
        return str(node.value)
    return ""


def _possible_questions(node: ast.AST) -> Iterator[tuple[ast.AST, _Question]]:
    """Yield the parts of a statement in which to look, each with what it may ask."""
    if isinstance(node, ast.stmt) and not hasattr(node, "body"):
        yield node, _IS_THE_RUNNER_HERE
        yield node, _IS_THIS_CI
    elif isinstance(node, ast.For) and _mentions(node.iter, "modules", "environ"):
        yield node, _IS_THE_RUNNER_HERE
    elif isinstance(node, ast.If | ast.While):
        yield node.test, _IS_THE_RUNNER_HERE
        yield node.test, _IS_THIS_CI
    elif isinstance(node, ast.FunctionDef) and _mentions(node, "inspect", "sys", "traceback"):
        yield node, _IS_THE_CALLER_A_TEST


def _mentions(code: ast.AST, *names: str) -> bool:
    return any(name_of(node) in names for node in ast.walk(code))


def _asks(code: ast.AST, question: _Question, prose: set[ast.expr]) -> Iterator[Sign]:
    """Yield a sign for each string with which the code asks the question."""
    nodes = list(ast.walk(code))
    # A command line that starts pytest names it too, and passes the environment along.
    if any(isinstance(node, ast.Name) and node.id == "subprocess" for node in nodes):
        return
    sources = [name_of(node) for node in nodes if name_of(node) in question.sources]
    if not sources:
        return
    for node in nodes:
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str) or node in prose:
            continue
        # PYTEST_CURRENT_TEST is a sign wherever it stands, and is not counted twice.
        if " " in node.value or node.value.startswith("PYTEST_CURRENT"):
            continue
        if re.search(question.words, node.value):
            yield Sign(question.rule, f"{node.value!r} with {sources[0]}", node.lineno)
