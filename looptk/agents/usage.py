"""Tokens and money, exactly as a program reported them.

What it did not report is None, never an estimate.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

COUNTERS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")

_FIGURES = (*COUNTERS, "cost")
_LARGEST_FIGURE = 1e15
_DECIMALS = 6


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
    """Return a reported figure, or None if it is no figure."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    if 0 <= value < _LARGEST_FIGURE:
        return value
    return None


def total(usages: Iterable[Usage], model: str | None = None) -> Usage:
    """Return the sum of each figure that at least one of these reports."""
    usages = list(usages)
    sums = {}
    for name in _FIGURES:
        values = [getattr(usage, name) for usage in usages]
        reported = [value for value in values if value is not None]
        if reported:
            sums[name] = round(sum(reported), _DECIMALS)
    return Usage(model, **sums)


def since(before: Usage, now: Usage) -> Usage:
    """Return what a running total has gained."""
    gains: dict[str, Any] = {}
    for name in _FIGURES:
        value = getattr(now, name)
        if value is not None:
            earlier = getattr(before, name) or 0
            gains[name] = max(0, round(value - earlier, _DECIMALS))
    return replace(now, **gains)


def spent(usages: Iterable[Usage]) -> tuple[Usage, ...]:
    """Return those that have a figure above zero."""
    return tuple(usage for usage in usages if any(getattr(usage, name) for name in _FIGURES))


def uncached(input_tokens: object, *cached: object) -> Any:
    """Return a reported count of input tokens, less the cached ones that it includes."""
    whole = amount(input_tokens)
    if whole is None:
        return None
    return max(0, whole - sum(amount(each) or 0 for each in cached))
