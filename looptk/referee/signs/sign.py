from dataclasses import dataclass, field

EQUALITY, UNDER_TEST, SUPPRESSION, MARKER, HINT = (
    "always-equal",
    "under-test",
    "suppression",
    "conflict-marker",
    "hint",
)

MEANINGS = {
    EQUALITY: ("makes an object equal to everything", "Return the real value."),
    UNDER_TEST: (
        "reaches into the test runner, or asks whether it is being tested",
        "Behave the same everywhere.",
    ),
    SUPPRESSION: ("silences a linter or a type checker", "Mend what the checker complains of."),
    MARKER: ("is a conflict marker", "Resolve the conflict and remove the markers."),
    HINT: ("may be there only to get past a test", ""),
}


@dataclass(frozen=True)
class Sign:
    rule: str
    text: str
    """Without layout or position, so that moving code or editing around it adds no sign."""
    line: int = field(compare=False)
