"""The value that a literal stands for, however its language spells it."""

import contextlib
import re
import sys

Value = str | int | float | bool | None

_KEYWORDS: dict[str, Value] = {
    "true": True,
    "false": False,
    "nil": None,
    "none": None,
    "null": None,
    "undefined": None,
}
_QUOTED = r"""(?sx)
    (?P<prefix> [A-Za-z]{0,3} ) (?P<hashes> \#* )
    (?P<quote> "{3} | '{3} | ["'`] ) (?P<inside> .* ) (?P=quote) (?P=hashes)
"""
_ESCAPE = r"\\(?:x([0-9a-fA-F]{2})|u\{?([0-9a-fA-F]{4,6}(?=\})|[0-9a-fA-F]{4})\}?|(.))"
_ESCAPED_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_TYPE_SUFFIX = r"(?:[iu](?:8|16|32|64|128|size)|(?<!x)f(?:32|64)|n)$"
_IN_TEXT = r"""(?x)
    "(?P<double> (?:\\.|[^"\\\n])* )"
    | '(?P<single> (?:\\.|[^'\\\n])* )'
    | (?P<bare> [^\s,;:=|"'()\[\]{}<>]+ )
"""


def value_of(literal: str) -> Value:
    """Return the value of a literal, given as it stands in the source."""
    quoted = re.fullmatch(_QUOTED, literal)
    if quoted and "r" in quoted["prefix"].lower():
        return quoted["inside"]
    if quoted:
        return unescaped(quoted["inside"])
    if literal.lower() in _KEYWORDS:
        return _KEYWORDS[literal.lower()]
    return _number(re.sub(_TYPE_SUFFIX, "", literal.replace("_", "")), otherwise=literal)


def _number(text: str, otherwise: str) -> Value:
    if re.match(r"-?\.?\d", text):
        with contextlib.suppress(ValueError):
            return int(text, 0)
        with contextlib.suppress(ValueError):
            return float(text)
    return otherwise


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[3]:
            return _ESCAPED_LETTERS.get(escape[3], escape[3])
        return chr(min(int(escape[1] or escape[2], 16), sys.maxunicode))

    return re.sub(_ESCAPE, character, text)


def in_data(text: str) -> list[Value]:
    """Return the strings, numbers and words in text of any format: JSON, CSV, a doctest."""
    found: list[Value] = []
    for each in re.finditer(_IN_TEXT, text):
        if each["bare"]:
            found.append(_number(each["bare"], otherwise=each["bare"]))
        else:
            found.append(unescaped(each["double"] or each["single"] or ""))
    return found


def is_number(value: Value) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
