"""Which of the guard's objections a person may overrule, and which they have."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from looptk.git.changes import Change
from looptk.project.asks import Ask
from looptk.referee.guard import Ruling
from looptk.referee.protection.policy import LOCKS
from looptk.referee.results import Objection
from looptk.text import digest

_NEVER = ("conflict-marker", "immutable", "outside", "secret", "state")


def mark_of(change: Change) -> str:
    """An approval of a file is of these two versions of it, and no others."""
    return digest(change.path, change.old, change.new)


@dataclass(frozen=True)
class Exemptions:
    changes: Sequence[Change]
    approved: Collection[str]
    """The marks that a person has approved."""
    used: set[str] = field(default_factory=set)
    """Those that have covered an objection so far."""

    def covers(self, objection: Objection) -> bool:
        mark = self._mark(objection) if self.approved else None
        if mark and mark in self.approved:
            self.used.add(mark)
            return True
        return False

    def applied_to(self, ruling: Ruling) -> Ruling:
        found = [*ruling.objections, *ruling.set_aside]
        lifted = {each.path for each in found if self.covers(each)}
        standing = {each.path for each in found if not self.covers(each)}
        return replace(
            ruling,
            objections=[each for each in ruling.objections if not self.covers(each)],
            set_aside=[each for each in ruling.set_aside if not self.covers(each)],
            put_back=ruling.put_back - (lifted - standing),
        )

    def wanted_for(self, ruling: Ruling) -> tuple[Ask, ...]:
        """Return what a person would have to approve. A dependency brings its lock file along."""
        objections = list(ruling.objections)
        if any(each.rule == "dependency" for each in objections):
            objections += [each for each in ruling.set_aside if each.rule == LOCKS.name]
        found = []
        for each in objections:
            mark = self._mark(each)
            if mark:
                found.append(Ask(mark, each.rule, each.summary.partition(" (rule: ")[0], each.path))
        return tuple(found)

    def _mark(self, objection: Objection) -> str | None:
        if objection.rule in _NEVER:
            return None
        if not objection.path:  # such as too many files, or too many lines
            return digest(objection.rule, list(self.changes))
        return next((mark_of(each) for each in self.changes if each.path == objection.path), None)
