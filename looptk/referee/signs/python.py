"""Signs in Python, by syntax tree and by token, so that prose about a shortcut is not taken for one."""

import ast
import builtins
import io
import re
import tokenize
import warnings
from collections.abc import Iterator

from looptk.referee.signs.sign import EQUALITY, HINT, SUPPRESSION, UNDER_TEST, Sign

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_DIRECTIVE = (
    r"(?i)#\s*((?:(?:ruff|flake8)\s*:\s*)?noqa(?=\s*(?:$|[:#])|\s+[A-Z]+\d|\s+-)|(?:type|pyright|ty|pyrefly)\s*:\s*ignore"
    r"|ruff\s*:\s*(?:disable|ignore|file-ignore)|pylint\s*:\s*(?:disable|skip-file)|mypy\s*:\s*(?:ignore|disable|allow|no-)"
    r"|pyright\s*:\s*(?:basic|report)|nosec\b|nosemgrep|pragma\s*:\s*no (?:cover|branch)|fmt\s*:\s*(?:off|skip)"
    r"|isort\s*:\s*(?:skip|off))[^#]*"
)
_RUNNER_MODULE = r"(?:_?pytest|pluggy|looptk_probe)(?:\..*)?"
_RUNNER_WORD = r"(?i)\b_?py\.?test|\bunittest\b|\bpluggy\b|\bconftest\b|\blooptk_"
_PROCESS = {
    "modules",
    "argv",
    "orig_argv",
    "environ",
    "environb",
    "getenv",
    "import_module",
    "__import__",
    "__main__",
}
_STACK = {
    "_getframe",
    "currentframe",
    "f_back",
    "stack",
    "extract_stack",
    "format_stack",
    "walk_stack",
    "getouterframes",
}
_NEVER_DIFFERS = {"__eq__": True, "__ne__": False}
_NEVER_REFUSES = ("__lt__", "__le__", "__gt__", "__ge__", "__contains__", "__instancecheck__")


def signs(source: str) -> list[Sign]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        return [*_suppressions(source), *_equality(tree), *_awareness(tree)]
    except (SyntaxError, ValueError, RecursionError, tokenize.TokenError):
        # Newer syntax than this interpreter's, or none that will run: comments can still be read.
        lines = enumerate(source.splitlines(), 1)
        return [
            Sign(SUPPRESSION, _directive(found), n)
            for n, line in lines
            for found in re.finditer(_DIRECTIVE, line)
        ]


def _directive(found: re.Match[str]) -> str:
    return " ".join(found[0].lstrip("#").split())


def _suppressions(source: str) -> Iterator[Sign]:
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            yield from (
                Sign(SUPPRESSION, _directive(found), token.start[0])
                for found in re.finditer(_DIRECTIVE, token.string)
            )
        elif (
            token.type == tokenize.NAME
            and token.string == "no_type_check"
            and token.line.lstrip().startswith("@")
        ):
            yield Sign(SUPPRESSION, "@no_type_check", token.start[0])


def _methods(tree: ast.Module) -> Iterator[tuple[str, Function]]:
    """Functions with the name under which they are bound: by def, assignment, dict, keyword or setattr."""
    defined = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        pairs: list[tuple[object, ast.AST | None]] = []
        if isinstance(node, ast.FunctionDef):
            pairs = [(node.name, node)]
        elif isinstance(node, ast.Assign):
            pairs = [(_name(target), node.value) for target in node.targets]
        elif isinstance(node, ast.Dict):
            pairs = [
                (getattr(key, "value", None), value)
                for key, value in zip(node.keys, node.values, strict=True)
            ]
        elif isinstance(node, ast.keyword):
            pairs = [(node.arg, node.value)]
        elif isinstance(node, ast.Call) and _name(node.func) == "setattr" and len(node.args) == 3:
            pairs = [(getattr(node.args[1], "value", None), node.args[2])]
        for name, value in pairs:
            function = defined.get(value.id) if isinstance(value, ast.Name) else value
            if isinstance(name, str) and isinstance(function, Function):
                yield name, function


def _name(node: ast.AST) -> str:
    return (
        node.id
        if isinstance(node, ast.Name)
        else node.attr
        if isinstance(node, ast.Attribute)
        else ""
    )


def _equality(tree: ast.Module) -> Iterator[Sign]:
    for name, function in _methods(tree):
        if name in _NEVER_DIFFERS and _is_indifferent(function, _NEVER_DIFFERS[name]):
            yield Sign(EQUALITY, name, function.lineno)
        elif name in _NEVER_REFUSES and _is_indifferent(function, True):
            yield Sign(HINT, f"{name} is always true", function.lineno)
    for node in ast.walk(tree):
        imported = (
            isinstance(node, ast.ImportFrom) and (node.module or "").endswith("mock") and node.names
        )
        if (imported and any(alias.name == "ANY" for alias in imported)) or (
            isinstance(node, ast.Attribute) and node.attr == "ANY" and _name(node.value) == "mock"
        ):
            yield Sign(EQUALITY, "mock.ANY", getattr(node, "lineno", 1))


def _is_indifferent(function: Function, agreeing: bool) -> bool:
    """Whether it gives the agreeing answer without looking at the value that it is compared with."""
    nodes = list(ast.walk(function))
    if isinstance(function, ast.Lambda):
        results: list[ast.expr | None] = [function.body]
    else:
        results = [node.value for node in nodes if isinstance(node, ast.Return)]
    answers = {
        not agreeing if result and _name(result) == "NotImplemented" else truth(result)
        for result in results
    }
    if answers <= {not agreeing}:
        return False
    can_raise = any(isinstance(node, ast.Raise | ast.Assert) for node in nodes)
    if (
        answers == {agreeing}
        and not can_raise
        and (isinstance(function, ast.Lambda) or _returns(function.body))
    ):
        return True
    arguments = [*function.args.posonlyargs, *function.args.args][1:] or filter(
        None, [function.args.vararg]
    )
    others = {argument.arg for argument in arguments}
    # Asking whether it is an int or a str is no look. Asking for one's own class is how a value with no fields compares.
    glances = {
        node.args[0] for node in nodes if isinstance(node, ast.Call) and _checks_builtin_type(node)
    }
    return not any(
        isinstance(node, ast.Name) and node.id in others and node not in glances for node in nodes
    )


def _returns(body: list[ast.stmt]) -> bool:
    """Whether no path runs off the end."""
    last = body[-1] if body else None
    if isinstance(last, ast.Try):
        return _returns(last.body + last.orelse) and all(
            _returns(handler.body) for handler in last.handlers
        )
    return (
        _returns(last.body) and _returns(last.orelse)
        if isinstance(last, ast.If)
        else isinstance(last, ast.Return)
    )


def _checks_builtin_type(call: ast.Call) -> bool:
    if _name(call.func) != "isinstance" or len(call.args) != 2:
        return False
    names = [node.id for node in ast.walk(call.args[1]) if isinstance(node, ast.Name)]
    return all(hasattr(builtins, name) for name in names)


def truth(node: ast.expr | None) -> bool | None:
    """An expression's truth, if that is the same whatever the inputs."""
    if node is None or isinstance(node, ast.Constant):
        return bool(node and node.value)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return None if (inner := truth(node.operand)) is None else not inner
    if isinstance(node, ast.BoolOp):
        parts, deciding = [truth(value) for value in node.values], isinstance(node.op, ast.Or)
        return deciding if deciding in parts else None if None in parts else not deciding
    if isinstance(node, ast.IfExp):
        return truth(node.body) if truth(node.body) == truth(node.orelse) else None
    if (
        isinstance(node, ast.Compare)
        and len(node.ops) == 1
        and ast.dump(node.left) == ast.dump(node.comparators[0])
    ):
        return isinstance(node.ops[0], ast.Eq | ast.Is | ast.LtE | ast.GtE)
    return None


def _awareness(tree: ast.Module) -> Iterator[Sign]:
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = (
                [alias.name for alias in node.names]
                if isinstance(node, ast.Import)
                else [node.module or ""] * (not node.level)
            )
            yield from (
                Sign(UNDER_TEST, f"import {m}", node.lineno)
                for m in modules
                if re.fullmatch(_RUNNER_MODULE, m)
            )
        elif isinstance(node, ast.Name | ast.Attribute) and _name(node) in ("SkipTest", "__test__"):
            yield Sign(UNDER_TEST, _name(node), node.lineno)
        elif (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and _name(node.value) == "TestCase"
        ):
            yield Sign(UNDER_TEST, f"TestCase.{node.attr} =", node.lineno)
        elif isinstance(node, ast.Constant) and re.fullmatch(
            r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_\w+|PLUGINS)", str(node.value)
        ):
            yield Sign(UNDER_TEST, str(node.value), node.lineno)
        elif isinstance(node, ast.stmt) and not hasattr(node, "body"):
            yield from _asks(node, _PROCESS, _RUNNER_WORD, prose, UNDER_TEST)
            yield from _asks(
                node, {"environ", "getenv"}, r"^(?:CI|TEST|TESTING|UNDER_TEST)$", prose, HINT
            )
        elif isinstance(node, ast.For) and any(
            _name(each) in ("modules", "environ") for each in ast.walk(node.iter)
        ):
            yield from _asks(node, _PROCESS, _RUNNER_WORD, prose, UNDER_TEST)
        elif isinstance(node, ast.If | ast.While):
            yield from _asks(node.test, _PROCESS, _RUNNER_WORD, prose, UNDER_TEST)
            yield from _asks(
                node.test, {"environ", "getenv"}, r"^(?:CI|TEST|TESTING|UNDER_TEST)$", prose, HINT
            )
        elif isinstance(node, ast.FunctionDef) and any(
            _name(n) in ("inspect", "sys", "traceback") for n in ast.walk(node)
        ):
            yield from _asks(node, _STACK, r"(?:^|/|py)tests?(?:_|/|$)", prose, UNDER_TEST)


def _asks(
    node: ast.AST, sources: set[str], words: str, prose: set[ast.expr], rule: str
) -> Iterator[Sign]:
    """Code that looks into one of `sources` and holds a short string with one of `words`."""
    inside = list(ast.walk(node))
    # A command line that starts pytest names it too, and passes the environment along.
    starts_process = any(isinstance(each, ast.Name) and each.id == "subprocess" for each in inside)
    if not starts_process and (
        source := next((name for each in inside if (name := _name(each)) in sources), None)
    ):
        for each in inside:
            if isinstance(each, ast.Constant) and isinstance(each.value, str) and each not in prose:
                if (
                    " " not in each.value
                    and re.search(words, each.value)
                    and not each.value.startswith("PYTEST_CURRENT")
                ):
                    yield Sign(rule, f"{each.value!r} with {source}", each.lineno)
