"""Which followups' `Resolves when` has come true. The text is only matched, never executed."""

import datetime
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from looptk.state.backlog import Backlog
from looptk.state.followups import Followup

_NAME = r"(`[^`]+`|\S+)"
_DAY = r"(\d{4}-\d\d-\d\d)"
_FOLLOWUP_RESOLVED = r"(?:followup )?`?F(\d{1,9})`? (?:is |has been )?(?:resolved|closed)"
_ROW_COMPLETE = (
    rf"(?:row |task |requirement )?{_NAME} (?:(?:is )?(?:completed?|done)|lands|(?:has )?landed)"
)
_FILE_EXISTS = rf"(?:(?:the )?file )?{_NAME} exists(?: on trunk)?"
_DAY_HAS_PASSED = rf"(?:(?:the )?date )?{_DAY} (?:has passed|is past)"
_AFTER_DAY = rf"after {_DAY}"
_FROM_DAY = rf"(?:on |from )?{_DAY}"
_OUTSIDE_BACKTICKS = r"(?=[^`]*(?:`[^`]*`[^`]*)*$)"


def met(items: Sequence[Followup], rows: Backlog, exists: Callable[[str], bool]) -> list[Followup]:
    """Return the open items whose condition holds, given trunk's rows and files."""
    open_items = [item for item in items if item.is_open]
    resolved = {item.number for item in items} - {item.number for item in open_items}
    facts = _Facts(resolved, rows, exists)
    return [item for item in open_items if facts.hold(item.resolves_when)]


@dataclass(frozen=True)
class _Facts:
    resolved: set[int]
    rows: Backlog
    exists: Callable[[str], bool]

    def hold(self, condition: str) -> bool:
        """Return whether a whole condition is true. `and` binds tighter than `or`."""
        text = " ".join(condition.split()).rstrip(".")
        text = re.sub(r"(?i)^(?:when|once) ", "", text)
        alternatives = [
            [self._clause(part) for part in _split("and", alternative)]
            for alternative in _split("or", text)
        ]
        # One clause of prose may qualify all the others, so it leaves the whole unmet.
        if any(None in clauses for clauses in alternatives):
            return False
        return any(all(clauses) for clauses in alternatives)

    def _clause(self, text: str) -> bool | None:
        """Return whether one clause is true; None if it is prose."""
        if number := _subject(_FOLLOWUP_RESOLVED, text):
            return int(number) in self.resolved
        if name := _subject(_ROW_COMPLETE, text):
            if name not in self.rows:
                return None
            return name not in self.rows.open
        if path := _subject(_FILE_EXISTS, text):
            path = posixpath.normpath(path)
            return not path.startswith(("/", "../")) and self.exists(path)
        if day := _subject(_DAY_HAS_PASSED, text) or _subject(_AFTER_DAY, text):
            return _days_have_gone_by(day, at_least=1)
        if day := _subject(_FROM_DAY, text):
            return _days_have_gone_by(day, at_least=0)
        return None


def _split(word: str, text: str) -> list[str]:
    return re.split(rf"(?i),? {word} {_OUTSIDE_BACKTICKS}", text)


def _subject(pattern: str, text: str) -> str:
    """Return what a clause of this form is about; empty if it has another form."""
    found = re.fullmatch(pattern, text, re.IGNORECASE)
    return found[1].strip("`") if found else ""


def _days_have_gone_by(day: str, at_least: int) -> bool | None:
    try:
        return (datetime.date.today() - datetime.date.fromisoformat(day)).days >= at_least
    except ValueError:
        return None
