"""Whether a row's linked tests prove it, when some of their cases did not run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from looptk.config import Config
from looptk.referee import links
from looptk.referee.links import Answer, Link
from looptk.referee.results import CaseOutcome, CaseResult, SuiteRun

_Key = tuple[int, str, str]


def compare(
    link: Link, config: Config, seen: SuiteRun, before: SuiteRun | None, has_landed: bool = False
) -> "LinkedTests":
    """Return what a run says of a link. `before` is trunk's run, or None if `seen` is."""
    now = links.answer(link, seen, config.tests)
    on_trunk = links.answer(link, before, config.tests) if before else now
    return LinkedTests(now, on_trunk, has_landed)


def still_pass(link: Link, config: Config, on_trunk: SuiteRun) -> bool:
    """Return whether the tests of a row whose work has landed pass on trunk."""
    return compare(link, config, on_trunk, None, has_landed=True).passed


@dataclass(frozen=True)
class LinkedTests:
    now: Answer
    on_trunk: Answer
    has_landed: bool
    """The row's work has been proved before, so nothing is left to be seen mended."""

    @property
    def passed(self) -> bool:
        return bool(self.now.results) and not (self.now.missing or self.not_passed or self.lost)

    @cached_property
    def not_passed(self) -> list[CaseResult]:
        """The cases that stand against the row."""
        return [each for each in self.now.results if not _passed(each) and each not in self.excused]

    @cached_property
    def excused(self) -> set[CaseResult]:
        """The cases that are left out on trunk too, beside others of the same name that pass."""
        found = set()
        for group in self.now.groups:
            passing = {each.family_key for each in group if _passed(each)}
            if passing:
                found |= {each for each in group if self._is_excused(each, passing)}
        return found

    @property
    def excused_unseen(self) -> list[CaseResult]:
        """Those of the excused cases that trunk did not get far enough to show."""
        return [each for each in self.now.results if self._is_unseen(each) and each in self.excused]

    @property
    def lost(self) -> list[str]:
        """The tests that have lost a case which did not pass on trunk, or all their cases."""
        named = [each for each in self.on_trunk.results if each.name]
        tests = [each for each in named if each.outcome is not CaseOutcome.UNBUILT]
        left = cases(self.now.results)
        # A parameter's id can hold a time or an address, so cases are also compared by number.
        fewer = cases(tests) - left
        keys = {each.key for each in self.now.results}
        lost = []
        for old in tests:
            is_gone = old.key not in keys and old.family_key in fewer
            if is_gone and (not _passed(old) or old.family_key not in left):
                lost.append(f"{old.file}::{old.family}")
        return list(dict.fromkeys(lost))

    def _is_excused(self, case: CaseResult, passing: set[_Key]) -> bool:
        if not case.name or case.outcome not in (CaseOutcome.SKIPPED, CaseOutcome.XFAILED):
            return False
        if self._outcomes_on_trunk.get(case.key) is not case.outcome and not self._is_unseen(case):
            return False
        if case.outcome is CaseOutcome.SKIPPED and case.family_key in passing:
            return True
        # Else the case that was left out may be the very one that the row is about.
        return self.has_landed or self._something_was_mended

    def _is_unseen(self, case: CaseResult) -> bool:
        if case.key in self._outcomes_on_trunk:
            return False
        return any(
            old.covers(case.file) or old.family_key == case.family_key for old in self._red_on_trunk
        )

    @cached_property
    def _outcomes_on_trunk(self) -> dict[_Key, CaseOutcome]:
        return {each.key: each.outcome for each in self.on_trunk.results}

    @cached_property
    def _red_on_trunk(self) -> list[CaseResult]:
        results = self.on_trunk.results
        return [each for each in results if each.outcome is CaseOutcome.FAILED or not each.name]

    @property
    def _something_was_mended(self) -> bool:
        return any(each not in self.now.results for each in self._red_on_trunk)


def cases(results: Iterable[CaseResult]) -> Counter[_Key]:
    """Return how many cases each test has."""
    return Counter(result.family_key for result in results)


def _passed(result: CaseResult) -> bool:
    return result.outcome is CaseOutcome.PASSED
