"""Which followups' `Resolves when` has come true. The text is only ever matched, never executed."""

import datetime
import posixpath
import re

from looptk.project import followups as deferring
from looptk.project.project import Project
from looptk.state.followups import Followup
from looptk.trunk.view import Trunk

_NAME = r"(`[^`]+`|\S+)"
_DAY = r"(\d{4}-\d\d-\d\d)"


def met(project: Project, trunk: Trunk) -> list[Followup]:
    items = deferring.listing(project)
    resolved = {item.number for item in items} - {item.number for item in items if item.is_open}
    return [item for item in items if item.is_open and _holds(item.resolves_when, trunk, resolved)]


def _holds(text: str, trunk: Trunk, resolved: set[int]) -> bool:
    """`and` binds tighter than `or`. One clause of prose may qualify all the others, so it leaves the whole unmet."""
    text = re.sub(r"(?i)^(?:when|once) ", "", " ".join(text.split()).rstrip("."))
    choices = [
        [_clause(part, trunk, resolved) for part in _split("and", choice)]
        for choice in _split("or", text)
    ]
    return not any(None in choice for choice in choices) and any(map(all, choices))


def _split(word: str, text: str) -> list[str]:
    return re.split(rf"(?i),? {word} (?=[^`]*(?:`[^`]*`[^`]*)*$)", text)


def _clause(text: str, trunk: Trunk, resolved: set[int]) -> bool | None:
    """None for prose."""

    def says(pattern: str) -> str:
        return found[1].strip("`") if (found := re.fullmatch(pattern, text, re.IGNORECASE)) else ""

    if number := says(r"(?:followup )?`?F(\d{1,9})`? (?:is |has been )?(?:resolved|closed)"):
        return int(number) in resolved
    if name := says(
        rf"(?:row |task |requirement )?{_NAME} (?:(?:is )?(?:completed?|done)|lands|(?:has )?landed)"
    ):
        return name not in trunk.rows.open if name in trunk.rows else None
    if path := says(rf"(?:(?:the )?file )?{_NAME} exists(?: on trunk)?"):
        path = posixpath.normpath(path)
        return (
            not path.startswith(("/", "../"))
            and trunk.objects.entry(trunk.commit, path) is not None
        )
    past = says(rf"(?:(?:the )?date )?{_DAY} (?:has passed|is past)") or says(rf"after {_DAY}")
    if day := past or says(rf"(?:on |from )?{_DAY}"):
        try:
            return (datetime.date.today() - datetime.date.fromisoformat(day)).days >= bool(past)
        except ValueError:
            return None
    return None
