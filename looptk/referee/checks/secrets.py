"""Refuses a key of a kind that is known by its look, and doubts other passwords.

No message quotes the value.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from looptk.referee.checks.work import Check, Work
from looptk.referee.edited import Edited
from looptk.referee.results import Doubt, Objection

_RULE = "secret"
_KEYS = {
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "a Slack token": r"\bxox[abeprs]-\d[\w-]{20,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": r"\b[sr]k_live_[A-Za-z0-9]{16,}",
    "a model vendor's key": r"\bsk-(?:(?:ant|proj|or)-[\w-]{30,}|[A-Za-z0-9]{40,})",
    "a Google API key": r"\bAIza[\w-]{35}",
    "a package registry's token": r"\b(?:npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|hf_[A-Za-z]{34})",
    "a SendGrid key": r"\bSG\.[\w-]{22}\.[\w-]{43}",
    "a private key": r"BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\\n|[\s\"'+,])+[A-Za-z0-9+/]{40,}",
}
_IS_AN_EXAMPLE = r"(?i)example(?:key)?$|x{8}|0{12}|your[_-]|<\w|\$\{|\{\{|%s|\{\w*\}"
_ASSIGNED = r"""(?ix)
    (?: secret | passw(?:or)?d | api_?key | access_?key | signing_?key | token ) \w{0,40}
    ["']? \s* (?: : [ &\w']{0,20} )? (?: = | := | : | , | \|\| | \?\? | \)[ ]or ) \s*
    ["'] (?P<value> [^"'\s]{8,200} ) ["']
    | :// [^:/@\s"']{1,50} : (?P<password> [^@/\s"']{6,100} ) @
"""
_LEAST_BITS_A_CHARACTER = 3


class Secrets(Check):
    def look_at(self, work: Work) -> Iterable[Objection | Doubt]:
        for file in work.files:
            refusals = list(_keys_in(file, work))
            yield from refusals or _passwords_in(file, work)


def _keys_in(file: Edited, work: Work) -> Iterator[Objection]:
    for what, pattern in _KEYS.items():
        for found in re.finditer(pattern, file.new):
            if not re.search(_IS_AN_EXAMPLE, found[0]) and _is_new(found[0], work):
                summary = (
                    f"{file.path}:{_line(found)} holds {what} (rule: {_RULE}). "
                    "Take it out, and read it from the environment when the code runs."
                )
                yield Objection(_RULE, summary, path=file.path)


def _passwords_in(file: Edited, work: Work) -> Iterator[Doubt]:
    for found in re.finditer(_ASSIGNED, file.new):
        value = found["value"] or found["password"]
        if _looks_random(value) and not re.search(_IS_AN_EXAMPLE, value) and _is_new(value, work):
            yield Doubt(_RULE, "a password or a key may be written out", file.path, _line(found))


def _looks_random(value: str) -> bool:
    """Names of variables and headers, paths and patterns are no secrets."""
    is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    if not is_mixed or re.search(r"://|^[/.]|[\\\[(]|^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$", value):
        return False
    shares = [count / len(value) for count in Counter(value).values()]
    return -sum(share * math.log2(share) for share in shares) >= _LEAST_BITS_A_CHARACTER


def _is_new(value: str, work: Work) -> bool:
    """One that trunk has already, in a test for instance, is not leaked by this work."""
    return not work.before.files_with([value.split()[-1]])


def _line(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
