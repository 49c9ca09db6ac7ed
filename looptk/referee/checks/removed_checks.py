"""Doubts a validation that is gone, with none in its place."""

import re
from collections.abc import Iterable, Iterator

from looptk.referee.checks.work import Check, Work
from looptk.referee.reading import shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Definition
from looptk.referee.results import Doubt
from looptk.text import one_line

_VALIDATES = r"(?i)_?(?:validate|check|verify|assert|ensure|require_|authori[sz]e|authenticate)\w*"
_PASSES_AN_ERROR_ON = r"\w*[eE]rr\w*(?: != nil)?|!ok|(?:let )?Err\(.*|None"
_HANDS_ON = r"\.ok_or|\)\?|err != nil"
_IS_DISCARDED = r"(?:let )?_ = |.*\.ok\(\)$"
_MAY_BE_ABSENT = r"without|optional|empty|missing|blank|omit|\b(?:none|null|nil)\b"
_IS_ABSENT = r"""(?x)
    (?:not[ ]|!) [\w.]+ (?:\.(?:strip|trim)\(\))?
    | .+ (?:is|===?) [ ] (?:None|nil|null|undefined|""|'') | .+\.is_empty\(\) | len\(.+\)[ ]==[ ]0
"""
_ASKS_FOR_IT = r"\b(?:remove|drop|lift)\w*\b.*\b(?:check|validation|limit|restriction|assertion)"


class RemovedChecks(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        if work.requirement_says(_ASKS_FOR_IT):
            return
        before = {code.fingerprint for old, _ in work.sources for code in _among(old.product)}
        after = {code.fingerprint for _, new in work.sources for code in _among(new.product)}
        changed = [each.new for each in work.definitions if each.new and each.new.is_function]
        with_new_checks = {each.name for each in changed if _gains_a_check(each, before, work)}
        for change in work.definitions:
            if not change.old or not change.new or not change.old.is_function:
                continue
            if with_new_checks & {change.new.name, *shapes.names_used(change.new.code)}:
                continue
            for code in _among(change.old.code.walk()):
                if code.fingerprint not in after and not _is_now_optional(code, work):
                    heading = one_line(code.text.partition("\n")[0].rstrip(" :{"), 70)
                    text = f"{change.new} no longer checks: {heading}"
                    yield Doubt("removed-check", text, change.path, change.new.code.line)


def _gains_a_check(function: Definition, before: set[int], work: Work) -> bool:
    """A library's own check counts, if the code now hands its error on."""
    if any(code.fingerprint not in before for code in _among(function.code.walk())):
        return True
    old = "".join(
        each.old.code.text for each in work.definitions if each.new == function and each.old
    )
    return len(re.findall(_HANDS_ON, function.code.text)) > len(re.findall(_HANDS_ON, old))


def _is_now_optional(check: Code, work: Work) -> bool:
    """Return whether it insists on a value that the requirement says may be absent."""
    if check.kind is not Kind.IF or not work.requirement_says(_MAY_BE_ABSENT):
        return False
    condition = " ".join(each.text for each in shapes.branch(check).tested)
    return bool(re.fullmatch(_IS_ABSENT, condition))


def _among(pieces: Iterable[Code]) -> Iterator[Code]:
    for code in pieces:
        if (code.kind in (Kind.IF, Kind.CASE) and _refuses(code)) or code.kind is Kind.ASSERTION:
            yield code
        elif code.kind is Kind.CALL and re.fullmatch(_VALIDATES, shapes.called_name(code)):
            if not re.match(_IS_DISCARDED, code.statement.text):
                yield code


def _refuses(code: Code) -> bool:
    branch = shapes.branch(code)
    condition = " ".join(each.text for each in branch.tested)
    is_the_rest = code.kind is Kind.CASE and condition in ("", "_")
    if is_the_rest or re.fullmatch(_PASSES_AN_ERROR_ON, condition) or _is_switched_off(condition):
        return False
    return any(shapes.is_failure(each) and not shapes.is_unwritten(each) for each in branch.body)


def _is_switched_off(condition: str) -> bool:
    return bool(re.search(r"(?i)^false\b(?! *(?:or|\|\||[=!i]))|(?:and|&&) false$", condition))
