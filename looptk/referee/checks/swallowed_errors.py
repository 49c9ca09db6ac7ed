"""Doubts an error that is caught and dropped, or answered with a canned result."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from looptk.referee.checks.values import Values, shown
from looptk.referee.checks.work import Check, Finding, Work
from looptk.referee.reading import constants, shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import Value, is_number
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt

_ASKS_FOR_IT = r"""(?x)
    default | fall(?:s|ing)?[ ]?back | instead[ ]of[ ](?:rais|throw|fail|crash|panic)
    | ignor | \bskip | best.effort | tolerat | never[ ](?:rais|throw|fail|crash|panic)
    | \b(?:none|null|nil|undefined|empty|zero)\b
"""
_CATCHES_ALL = r"except\s*(?::|\(?\s*(?:Base)?Exception\b)|catch\b"
_IS_ABOUT_IMPORTS = r"except\W+(?:Import|ModuleNotFound)Error"
_AN_ERROR_CAME = r"\w*[eE]rr\w* != nil|.*\.is_err\(\)|let Err\(.*|Err\(\w*\)"
_MAY_FAIL = r"parse|read|open|from_str|\bvar\(|\.ok\(\)"
_ASKS_FOR_TROUBLE = r"(?i)invalid|broken|fail|error|stale|expired|missing|need|should|changed"
_UNDECODABLE = "\ufffd"
"""The usual way to say that text was not valid."""
_OR_ELSE = ("unwrap_or", "unwrap_or_else", "unwrap_or_default", "map_or")


class _Handler(NamedTuple):
    code: Code
    body: list[Code]
    catches_all: bool = True


class SwallowedErrors(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        return work.added("swallowed-error", partial(_findings, work, Values(work)))


def _findings(work: Work, values: Values, file: Source) -> Iterator[Finding]:
    may_drop = work.requirement_says(_ASKS_FOR_IT)
    for handler in _handlers(file):
        if any(shapes.is_failure(code) for each in handler.body for code in each.walk()):
            continue
        if _tries_the_next(handler):
            continue
        results = [constants.values_in(each, file) for each in _given(handler.body)]
        if None in results:
            continue
        fixed = [value for result in results for value in result or ()]
        if _UNDECODABLE in fixed:
            continue
        canned = [value for value in fixed if _is_canned(value, handler, values, may_drop)]
        if canned:
            yield Finding(handler.code, f"an error is answered with {shown(canned)}")
        elif handler.catches_all and not may_drop and _drops_it(handler, results, fixed):
            yield Finding(handler.code, "any error here is dropped without a word")


def _tries_the_next(handler: _Handler) -> bool:
    """Return whether a loop goes on to its next way, and fails once there is none."""
    loop = handler.code.within(Kind.LOOP)
    if not loop or not loop.parent or [code.text for code in handler.body] != ["continue"]:
        return False
    following = loop.parent.parts[loop.parent.parts.index(loop) + 1 :]
    return bool(following) and shapes.is_failure(following[-1])


def _given(body: list[Code]) -> list[Code]:
    return [each for each in shapes.outcomes(body) if not _is_an_action(each)]


def _is_an_action(code: Code) -> bool:
    return code.node.type.startswith(("continue", "break"))


def _is_canned(value: Value, handler: _Handler, values: Values, may_drop: bool) -> bool:
    """Return whether this passes for a real result, as nothing, false or an exit status do not."""
    if not value or isinstance(value, bool) or value == -1 or values.is_stated(value):
        return False
    if values.is_telling(value):
        return True
    is_an_exit_status = isinstance(value, int) and value in (1, 2, 130) and _tells(handler)
    if may_drop or is_an_exit_status:
        return False
    return handler.catches_all or is_number(value)


def _tells(handler: _Handler) -> bool:
    return any(code.kind is Kind.CALL for code in handler.body[:-1])


def _drops_it(handler: _Handler, results: list[list[Value] | None], fixed: list[Value]) -> bool:
    if handler.code.kind is Kind.CALL and shapes.called_name(handler.code) in _OR_ELSE:
        return False  # a neutral value for what is absent is everyday Rust
    is_an_answer = any(isinstance(value, bool) for value in fixed) and _is_a_question(
        handler, fixed
    )
    does_something = any(code.find(Kind.CALL) for code in handler.body if not results)
    is_a_bare_return = [code.text.rstrip(";") for code in handler.body] == ["return"]
    returns_by_name = is_a_bare_return and handler.code.kind is Kind.IF
    return not (is_an_answer or does_something or returns_by_name or _tells(handler))


def _is_a_question(handler: _Handler, fixed: list[Value]) -> bool:
    """Any error may mean no. It means yes only where that is what is asked, as by `is_broken`."""
    function = handler.code.within(Kind.FUNCTION)
    name = shapes.name_of(function) if function else ""
    return not any(value is True for value in fixed) or bool(re.search(_ASKS_FOR_TROUBLE, name))


def _handlers(file: Source) -> Iterator[_Handler]:
    for code in file.find(Kind.HANDLER):
        if code.parts and not re.match(_IS_ABOUT_IMPORTS, code.text) and not _guards_a_load(code):
            catches_all = bool(re.match(_CATCHES_ALL, code.text))
            yield _Handler(code, shapes.statements(code.parts[-1]), catches_all)
    for code in file.find(Kind.RETURN):
        block = code.parent
        if block and block.parent and block.parent.node.type == "finally_clause":
            yield _Handler(block.parent, [code])
    for code in file.find(Kind.IF, Kind.CASE):
        branch = shapes.branch(code)
        tested = " ".join(each.text for each in branch.tested)
        recovers = "recover()" in code.text.partition("{")[0]
        if recovers or re.fullmatch(_AN_ERROR_CAME, tested):
            yield _Handler(code, branch.body)
    for code in file.find(Kind.ASSIGNMENT):
        otherwise = code.part("alternative")
        if otherwise and code.text.startswith("let Ok("):
            yield _Handler(code, shapes.statements(otherwise))
    for code in file.find(Kind.CALL):
        yield from _in_call(code)


def _guards_a_load(handler: Code) -> bool:
    tried = handler.parent.parts[0] if handler.parent else handler
    return len(tried.parts) == 1 and bool(re.search(r"\b(?:require|import)\b", tried.text))


def _in_call(call: Code) -> Iterator[_Handler]:
    name = shapes.called_name(call)
    given = shapes.arguments(call)[:1]
    body = shapes.body_of(given[0]) if given and given[0].kind is Kind.FUNCTION else given
    owner = shapes.receiver(call)
    if (name == "catch" and given and given[0].kind is Kind.FUNCTION) or (
        name in _OR_ELSE and owner and re.search(_MAY_FAIL, owner.text)
    ):
        yield _Handler(call, body)
    elif name == "suppress" and re.search(r"\((?:Base)?Exception\)", call.text):
        yield _Handler(call, [])
