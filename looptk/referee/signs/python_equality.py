"""Signs that a Python object is made to equal everything."""

import ast
import builtins
from collections.abc import Iterator

from looptk.referee.signs.sign import EQUALITY, HINT, Sign
from looptk.referee.syntax.python import name_of, truth

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_AGREEING_ANSWER = {"__eq__": True, "__ne__": False}
_OTHER_COMPARISONS = ("__lt__", "__le__", "__gt__", "__ge__", "__contains__", "__instancecheck__")


def signs(tree: ast.Module) -> Iterator[Sign]:
    for name, function in _methods(tree):
        if name in _AGREEING_ANSWER and _is_indifferent(function, _AGREEING_ANSWER[name]):
            yield Sign(EQUALITY, name, function.lineno)
        elif name in _OTHER_COMPARISONS and _is_indifferent(function, True):
            yield Sign(HINT, f"{name} is always true", function.lineno)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom | ast.Attribute) and _is_mock_any(node):
            yield Sign(EQUALITY, "mock.ANY", node.lineno)


def _is_mock_any(node: ast.ImportFrom | ast.Attribute) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == "ANY" and name_of(node.value) == "mock"
    module = node.module or ""
    return module.endswith("mock") and any(alias.name == "ANY" for alias in node.names)


def _methods(tree: ast.Module) -> Iterator[tuple[str, Function]]:
    """Yield each function with a name under which it is bound."""
    defined = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        for name, value in _bindings(node):
            function = defined.get(value.id) if isinstance(value, ast.Name) else value
            if isinstance(name, str) and isinstance(function, Function):
                yield name, function


def _bindings(node: ast.AST) -> Iterator[tuple[object, ast.AST]]:
    """Yield the names and values of a def, an assignment, a dict, a keyword or a `setattr`."""
    match node:
        case ast.FunctionDef():
            yield node.name, node
        case ast.Assign():
            for target in node.targets:
                yield name_of(target), node.value
        case ast.Dict():
            for key, value in zip(node.keys, node.values, strict=True):
                yield getattr(key, "value", None), value
        case ast.keyword():
            yield node.arg, node.value
        case ast.Call(args=[_, name, value]) if name_of(node.func) == "setattr":
            yield getattr(name, "value", None), value


def _is_indifferent(function: Function, agreeing: bool) -> bool:
    """Return whether it gives the agreeing answer without looking at the other value."""
    answers = _answers(function, agreeing)
    if answers <= {not agreeing}:
        return False
    if answers == {agreeing} and _always_answers(function):
        return True
    return not _looks_at_the_other(function)


def _answers(function: Function, agreeing: bool) -> set[bool | None]:
    """Return the truth of each result. None stands for one that depends on the inputs."""
    if isinstance(function, ast.Lambda):
        results: list[ast.expr | None] = [function.body]
    else:
        results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
    answers: set[bool | None] = set()
    for result in results:
        if result and name_of(result) == "NotImplemented":
            answers.add(not agreeing)
        else:
            answers.add(truth(result))
    return answers


def _always_answers(function: Function) -> bool:
    if any(isinstance(node, ast.Raise | ast.Assert) for node in ast.walk(function)):
        return False
    return isinstance(function, ast.Lambda) or _returns(function.body)


def _returns(body: list[ast.stmt]) -> bool:
    """Return whether no path runs off the end."""
    last = body[-1] if body else None
    if isinstance(last, ast.Try):
        handlers_return = all(_returns(handler.body) for handler in last.handlers)
        return handlers_return and _returns(last.body + last.orelse)
    if isinstance(last, ast.If):
        return _returns(last.body) and _returns(last.orelse)
    return isinstance(last, ast.Return)


def _looks_at_the_other(function: Function) -> bool:
    after_self = [*function.args.posonlyargs, *function.args.args][1:]
    others = {argument.arg for argument in after_self}
    if not others and function.args.vararg:
        others = {function.args.vararg.arg}
    nodes = list(ast.walk(function))
    # Asking whether it is an int or a str is no look. Asking for one's own class is how a value
    # with no fields compares.
    glances = {
        node.args[0] for node in nodes if isinstance(node, ast.Call) and _checks_builtin_type(node)
    }
    return any(
        isinstance(node, ast.Name) and node.id in others and node not in glances for node in nodes
    )


def _checks_builtin_type(call: ast.Call) -> bool:
    if name_of(call.func) != "isinstance" or len(call.args) != 2:
        return False
    names = [node.id for node in ast.walk(call.args[1]) if isinstance(node, ast.Name)]
    return all(hasattr(builtins, name) for name in names)
