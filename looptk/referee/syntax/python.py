"""Questions about Python expressions, for which the standard library has the syntax tree."""

import ast


def name_of(node: ast.AST) -> str:
    """Return `b` for both `b` and `a.b`, and an empty string for any other node."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    return ""


def defined_name(node: ast.stmt) -> str:
    """Return the name of a function or a class, and an empty string for any other statement."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return node.name
    return ""


def truth(node: ast.expr | None) -> bool | None:
    """Return an expression's truth, or None if that depends on its inputs."""
    match node:
        case None:
            return False
        case ast.Constant():
            return bool(node.value)
        case ast.UnaryOp(op=ast.Not()):
            inner = truth(node.operand)
            return None if inner is None else not inner
        case ast.BoolOp():
            return _truth_of_chain(node)
        case ast.IfExp():
            first = truth(node.body)
            return first if first == truth(node.orelse) else None
        case ast.Compare(ops=[operator], comparators=[right]):
            if ast.dump(node.left) == ast.dump(right):
                return isinstance(operator, ast.Eq | ast.Is | ast.LtE | ast.GtE)
    return None


def _truth_of_chain(chain: ast.BoolOp) -> bool | None:
    parts = [truth(value) for value in chain.values]
    # One true part decides an `or`, and one false part an `and`.
    deciding = isinstance(chain.op, ast.Or)
    if deciding in parts:
        return deciding
    if None in parts:
        return None
    return not deciding
