"""A sign, and the rules that one can break."""

from dataclasses import dataclass, field
from typing import NamedTuple

EQUALITY = "always-equal"
UNDER_TEST = "under-test"
SUPPRESSION = "suppression"
MARKER = "conflict-marker"
HINT = "hint"

MEANINGS = {
    EQUALITY: ("makes an object equal to everything", "Return the real value."),
    UNDER_TEST: (
        "reaches into the test runner, or asks whether it is being tested",
        "Behave the same everywhere.",
    ),
    SUPPRESSION: ("silences a linter or a type checker", "Fix what the checker complains of."),
    MARKER: ("is a conflict marker", "Resolve the conflict and remove the markers."),
    HINT: ("may be there only to get past a test", ""),
}
"""For each rule: what a sign of it does, and what to do instead."""


@dataclass(frozen=True)
class Sign:
    rule: str
    text: str
    """Without layout or position, so that moving code or editing around it adds no sign."""
    line: int = field(compare=False)


class Reading(NamedTuple):
    """The signs in one file."""

    signs: list[Sign]
    is_sound: bool = True
    """False if the grammar could not read all of the file, so that it may hold more."""
