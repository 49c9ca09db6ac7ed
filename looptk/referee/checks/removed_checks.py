"""Doubts a validation that is gone, with none in its place."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from looptk.referee.checks.work import Check, Work
from looptk.referee.reading import shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt
from looptk.text import one_line

_VALIDATES = r"(?i)_?(?:validate|check|verify|assert|ensure|require_|authori[sz]e|authenticate)\w*"
_PASSES_AN_ERROR_ON = r"\w*[eE]rr\w*(?: != nil)?|!ok|let Err\(.*"
_ASKS_FOR_IT = r"\b(?:remove|drop|lift)\w*\b.*\b(?:check|validation|limit|restriction|assertion)"


class RemovedChecks(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        if work.requirement_says(_ASKS_FOR_IT):
            return
        before = Counter(code.fingerprint for old, _ in work.sources for code in _in_file(old))
        after = Counter(code.fingerprint for _, new in work.sources for code in _in_file(new))
        lost = []
        for change in work.definitions:
            if change.old and change.new and change.old.is_function:
                checks = list(_checks_among(change.old.code.walk()))
                still_there = list(_checks_among(change.new.code.walk()))
                if len(still_there) < len(checks):
                    gone = [code for code in checks if code.fingerprint in before - after]
                    lost += [(change.path, change.new, code) for code in gone]
        if len(lost) > (after - before).total():
            for path, function, code in lost:
                heading = one_line(code.text.partition("\n")[0].rstrip(" :{"), 70)
                text = f"{function} no longer checks: {heading}"
                yield Doubt("removed-check", text, path, function.code.line)


def _in_file(file: Source) -> Iterator[Code]:
    return _checks_among(file.product)


def _checks_among(pieces: Iterable[Code]) -> Iterator[Code]:
    for code in pieces:
        if (
            (code.kind is Kind.IF and _refuses(code))
            or code.kind is Kind.ASSERTION
            or (code.kind is Kind.CALL and re.fullmatch(_VALIDATES, shapes.called_name(code)))
        ):
            yield code


def _refuses(code: Code) -> bool:
    branch = shapes.branch(code)
    condition = " ".join(each.text for each in branch.tested)
    if re.fullmatch(_PASSES_AN_ERROR_ON, condition) or _is_switched_off(condition):
        return False
    return any(shapes.is_failure(each) and not shapes.is_unwritten(each) for each in branch.body)


def _is_switched_off(condition: str) -> bool:
    return bool(re.search(r"(?i)^false\b(?! *(?:or|\|\||[=!i]))|(?:and|&&) false$", condition))
