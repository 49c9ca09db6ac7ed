"""With a slow suite, finds a regression without waiting for all of it.

Nothing here can pass a candidate. What it does not prove broken goes on to the whole suite.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.reading import mentions
from looptk.referee.results import CaseOutcome, CaseResult, SuiteRun
from looptk.referee.runners import narrowing
from looptk.task.suite_runs import SuiteRuns
from looptk.trunk.view import Trunk

_SHARE_OF_THE_TIME = 0.12
_SHARE_OF_THE_TESTS = 0.25
_MOST_CONFIRMED = 3
_MOST_NAMES_SEARCHED = 20


class EarlyFailure:
    def __init__(
        self, suites: SuiteRuns, trunk: Trunk, before: SuiteRun, request: SuiteRequest
    ) -> None:
        """`request` is for the whole suite on the candidate."""
        self._suites = suites
        self._trunk = trunk
        self._before = before
        self.request = request

    @property
    def stopping_request(self) -> SuiteRequest:
        """The request, ending at the first test that fails and passed on trunk."""
        passed = tuple((each.file, each.name) for each in self._before.passed)
        return replace(self.request, stop_at=passed)

    def in_the_area_of(self, changed: Collection[str], suspects: Sequence[str]) -> list[CaseResult]:
        """Run the tests nearest to the change for a while, and return those that it has broken.

        `suspects` are the files in which an earlier attempt broke one.
        """
        cases = self._likeliest_to_fail(changed, suspects)
        if not cases:
            return []
        config = self.request.config
        patience = _SHARE_OF_THE_TIME * self._before.seconds
        hurried = replace(config, tests=tuple(replace(s, timeout=patience) for s in config.tests))
        files = tuple(dict.fromkeys(each.file for each in cases))
        request = replace(
            self.stopping_request, config=hurried, only=(Link(files),), cases=cases, may_blame=True
        )
        return self.confirmed_in(self._suites.run(request))

    def newly_failing_in(self, seen: SuiteRun) -> list[CaseResult]:
        passed = {each.key for each in self._before.passed}
        return [each for each in seen.failed if each.key in passed]

    def confirmed_in(self, seen: SuiteRun) -> list[CaseResult]:
        """Return the new failures that fail again alone, and that pass alone on trunk."""
        cases = tuple(filter(self._can_run_alone, self.newly_failing_in(seen)))[:_MOST_CONFIRMED]
        if not cases:
            return []
        only = tuple(Link((each.file,), (each.family,)) for each in cases)
        alone = replace(self.request, only=only, cases=cases, may_blame=True)
        again = {each.key for each in self._suites.run(alone, is_red=lambda run: run.failed).failed}
        failing = [each for each in cases if each.key in again]
        if not failing:
            return []
        on_trunk = self._suites.run(replace(alone, commit=self._trunk.commit))
        passed = {each.key for each in on_trunk.passed}
        return [each for each in failing if each.key in passed]

    def _can_run_alone(self, case: CaseResult) -> bool:
        return narrowing.is_possible_for(self.request.config.tests[case.suite])

    def _likeliest_to_fail(
        self, changed: Collection[str], suspects: Sequence[str]
    ) -> tuple[CaseResult, ...]:
        """Return the tests of the files named after the change, then of those that mention it."""
        by_file = self._before.by_file
        stems = list(dict.fromkeys(map(mentions.stem, changed)))[:_MOST_NAMES_SEARCHED]
        namesakes = [file for file in by_file if file in changed or _is_named_after(file, stems)]
        mentioning = [file for file in self._trunk.files_with(stems) if file in by_file]
        mentioning.sort(key=lambda file: len(by_file[file]))
        room = _SHARE_OF_THE_TESTS * len(self._before.results)
        cases: list[CaseResult] = []
        for file in dict.fromkeys([*suspects, *namesakes, *mentioning]):
            passed = [each for each in by_file.get(file, ()) if each.outcome is CaseOutcome.PASSED]
            if not cases or len(cases) + len(passed) <= room:
                cases += filter(self._can_run_alone, passed)
        return tuple(cases)


def _is_named_after(file: str, stems: Collection[str]) -> bool:
    name = re.sub(r"^test_|_test$", "", mentions.stem(file))
    return any(name == stem or name.startswith(f"{stem}_") for stem in stems)
