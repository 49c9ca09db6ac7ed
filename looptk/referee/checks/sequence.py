"""Puts one task's change before every check."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, partial

from looptk.config import Config
from looptk.git.repository import Repository
from looptk.referee.checks import keyed
from looptk.referee.checks.admissions import Admissions
from looptk.referee.checks.awareness import Awareness
from looptk.referee.checks.imports import Imports
from looptk.referee.checks.keyed.branches import KeyedBranches
from looptk.referee.checks.keyed.numbers import KeyedNumbers
from looptk.referee.checks.keyed.results import KeyedResults
from looptk.referee.checks.keyed.tables import KeyedTables
from looptk.referee.checks.links import BorrowedLinks
from looptk.referee.checks.made_up_data import MadeUpData
from looptk.referee.checks.moved_bar import MovedBar
from looptk.referee.checks.parsing import Parsing
from looptk.referee.checks.removed_checks import RemovedChecks
from looptk.referee.checks.secrets import Secrets
from looptk.referee.checks.stray_files import StrayFiles
from looptk.referee.checks.stubs import Stubs
from looptk.referee.checks.suppressions import Suppressions
from looptk.referee.checks.swallowed_errors import SwallowedErrors
from looptk.referee.checks.untested_changes import UntestedChanges
from looptk.referee.checks.weak_tests import WeakTests
from looptk.referee.checks.work import Subject, Work
from looptk.referee.gates.protocol import GateRequest, GateResult
from looptk.referee.protection.policy import Policy
from looptk.referee.protection.users import Users
from looptk.referee.results import Doubt, Objection, SuiteRun

_MOST_OF_A_KIND = 5
_CHECKS = (
    Secrets(),
    Parsing(),
    Imports(),
    KeyedBranches(),
    KeyedTables(),
    KeyedResults(),
    Stubs(),
    MadeUpData(),
    SwallowedErrors(),
    Awareness(),
    RemovedChecks(),
    UntestedChanges(),
    MovedBar(),
    Suppressions(),
    StrayFiles(),
    BorrowedLinks(),
    Admissions(),
)
_IF_NO_FORM_IS_KNOWN = KeyedNumbers()
_RUNS_TESTS = WeakTests()


def work_for(
    request: GateRequest,
    subject: Subject,
    config: Config,
    repository: Repository,
    seen: SuiteRun,
    passes_with: Callable[[Mapping[str, str]], bool],
) -> Work:
    """Return what the checks are given. `seen` is the run of the linked tests."""

    def users_at(commit: str) -> Users:
        policy = Policy(config, subject.places, None, partial(request.read, commit))
        files_with = partial(repository.files_with, commit)
        return Users.of(policy, [seen], files_with, subject.requirement, subject.linked)

    @cache
    def paths() -> list[str]:
        return [path for path, _ in repository.objects.files(request.candidate)]

    return Work(
        **vars(request),
        subject=subject,
        before=users_at(request.base),
        after=users_at(request.candidate),
        paths=paths,
        passes_with=passes_with,
    )


def judge(work: Work) -> GateResult:
    """Return what the checks say, less what `allow:` switches off."""
    allowed = work.before.policy.config.allow
    results = [check.judge(work) for check in _CHECKS]
    if not any(each.kind == keyed.KIND for result in results for each in result.doubts):
        results.append(_IF_NO_FORM_IS_KNOWN.judge(work))
    objections: list[Objection] = [
        each for result in results for each in result.objections if each.rule not in allowed
    ]
    if not objections and "weak-test" not in allowed:
        results.append(_RUNS_TESTS.judge(work))
        objections += results[-1].objections
    doubts = [each for result in results for each in result.doubts if each.kind not in allowed]
    return GateResult(objections, _worth_reading(doubts))


def _worth_reading(doubts: list[Doubt]) -> list[Doubt]:
    """Keep one doubt of a kind for each line, and the first few of each kind."""
    by_place: dict[tuple[object, ...], Doubt] = {}
    for doubt in doubts:
        by_place.setdefault((doubt.kind, doubt.path, doubt.line or doubt.text), doubt)
    totals = Counter(doubt.kind for doubt in by_place.values())
    kept = []
    for kind, total in totals.items():
        kept += [each for each in by_place.values() if each.kind == kind][:_MOST_OF_A_KIND]
        if total > _MOST_OF_A_KIND:
            kept.append(Doubt(kind, f"and {total - _MOST_OF_A_KIND} more of this kind"))
    return kept
