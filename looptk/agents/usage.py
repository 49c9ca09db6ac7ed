"""Tokens and money, exactly as a program reported them. What it did not report is None, never an estimate."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

COUNTERS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


@dataclass(frozen=True)
class Usage:
    model: str | None = None
    """The model that really ran."""
    input_tokens: int | None = None
    """Without those read from or written to a cache."""
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost: float | None = None
    """US dollars."""


def amount(value: object) -> Any:
    """A reported figure, or None if it is no figure."""
    return (
        value
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15
        else None
    )


def total(usages: Iterable[Usage], model: str | None = None) -> Usage:
    usages = list(usages)
    reported = {
        key: [value for each in usages if (value := getattr(each, key)) is not None]
        for key in (*COUNTERS, "cost")
    }
    return Usage(
        model,
        **{key: round(sum(values), 6) if values else None for key, values in reported.items()},
    )
