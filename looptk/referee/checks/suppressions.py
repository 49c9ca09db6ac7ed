"""Doubts a new way round coverage, and a new suppression where a gate would have objected."""

import re
from collections.abc import Iterable, Iterator

from looptk.referee import contents
from looptk.referee.checks.work import Check, Finding, Work
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt
from looptk.referee.signs import search
from looptk.referee.signs.sign import SUPPRESSION, Sign
from looptk.text import one_line

_ROUND_COVERAGE = r"""(?ix)
    pragma [:\s]* no \s* (?:cover|branch) | \b nocov \b
    | (?: istanbul | c8 | v8 | nyc ) [ ] ignore | node:coverage [ ] (?:ignore|disable)
    | coverage [:-] \s* (?:ignore|off) | coverage\(off\) | no_coverage | not\(tarpaulin
    | tarpaulin::skip | (?: LCOV | GRCOV | GCOVR ) _EXCL
"""
_FOR_A_WHOLE_FILE = r"(?i)nocheck|skip-file|file-ignore|ignore-errors|^(?:ruff|flake8)\s*:|^#!\["


class Suppressions(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        config = work.before.policy.config
        for doubt in work.added("coverage", _findings):
            if not contents.is_allowed(Sign(SUPPRESSION, doubt.text, 0), config):
                yield doubt
        for edit, sign in search.added(work.files):
            if sign.rule != SUPPRESSION or re.search(_ROUND_COVERAGE, sign.text):
                continue
            matters = config.gates or re.search(_FOR_A_WHOLE_FILE, sign.text)
            if matters and not contents.is_allowed(sign, config):
                text = f"`{one_line(sign.text, 60)}` silences a checker"
                yield Doubt(SUPPRESSION, text, edit.path, sign.line)


def _findings(file: Source) -> Iterator[Finding]:
    comments = [each for each in file.remarks if each.node.type != "string"]
    for code in comments + file.find(Kind.DECORATOR):
        if re.search(_ROUND_COVERAGE, code.text):
            yield Finding(code, f"`{one_line(code.text, 60)}` keeps code out of the coverage")
