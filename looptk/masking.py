"""Hides secret values in text."""

import dataclasses
import enum
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from looptk.text import to_bytes

T = TypeVar("T")

SECRET_NAME = r"(?i)key|token|secret|pass|pwd.|credential|auth|cookie|dsn|private|webhook"
PASSWORD_IN_A_URL = r"://[^:/@\s]*:([^@\s]+)@"

# Test runners cut the middle out of a long value.
_CUT = r"(\.\.\.|…)"
_SHORTEST_PIECE = 4


def marker(name: str) -> str:
    """Return what stands in a value's place."""
    return f"[masked {name}]"


class Mask:
    def __init__(self, names_by_value: Mapping[str, str] | None = None) -> None:
        longest_first = sorted((names_by_value or {}).items(), key=lambda item: -len(item[0]))
        self.names_by_value = dict(longest_first)

    def __bool__(self) -> bool:
        return bool(self.names_by_value)

    def text(self, text: str) -> str:
        """Return the text with each value masked, and each end of one that was cut."""
        if not self:
            return text
        for value, name in self.names_by_value.items():
            text = text.replace(value, marker(name))
        pieces = re.split(_CUT, text)
        for cut in range(1, len(pieces), 2):
            for value, name in self.names_by_value.items():
                pieces[cut - 1] = _with_head_masked(pieces[cut - 1], value, name)
                pieces[cut + 1] = _with_tail_masked(pieces[cut + 1], value, name)
        return "".join(pieces)

    def bytes(self, data: bytes) -> bytes:
        """Return the data with each whole value masked, and every other byte as it was."""
        for value, name in self.names_by_value.items():
            data = data.replace(to_bytes(value), to_bytes(marker(name)))
        return data

    def within(self, record: T) -> T:
        """Return a copy of a dataclass or a tuple, with all the text in it masked."""
        if not self:
            return record
        masked: T = self._masked(record)
        return masked

    def _masked(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return type(value)(*map(self._masked, value))
        if isinstance(value, tuple | list):
            return type(value)(map(self._masked, value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = [each.name for each in dataclasses.fields(value)]
            fields = {name: self._masked(getattr(value, name)) for name in names}
            return dataclasses.replace(value, **fields)
        return value


def _with_head_masked(text: str, value: str, name: str) -> str:
    """Mask the end of a text, if the value begins with it."""
    start = text.find(value[:_SHORTEST_PIECE], max(len(text) - len(value), 0))
    while start >= 0:
        if value.startswith(text[start:]):
            return text[:start] + marker(name)
        start = text.find(value[:_SHORTEST_PIECE], start + 1)
    return text


def _with_tail_masked(text: str, value: str, name: str) -> str:
    """Mask the start of a text, if the value ends with it."""
    if len(text) < _SHORTEST_PIECE:
        return text
    start = value.find(text[:_SHORTEST_PIECE])
    while start >= 0:
        if text.startswith(value[start:]):
            return marker(name) + text.removeprefix(value[start:])
        start = value.find(text[:_SHORTEST_PIECE], start + 1)
    return text
