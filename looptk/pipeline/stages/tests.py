"""The tester, a role apart from the coder, writes the failing tests of a row that has none."""

import re

from looptk.git.changes import Change
from looptk.pipeline.stages import approvals, artefacts
from looptk.pipeline.stages.protocol import Stage, Verdict
from looptk.pipeline.stages.submission import Submission, users_in
from looptk.referee import links, new_tests, verify
from looptk.referee.edited import content
from looptk.referee.executor import SuiteRequest
from looptk.referee.guard import Ruling
from looptk.referee.protection.policy import TESTS
from looptk.referee.protection.users import Users
from looptk.referee.reading import source
from looptk.referee.results import CaseOutcome, CaseResult, Objection, SuiteRun
from looptk.state.table import as_text
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk

# Gates with these words rightly complain of a name that does not exist yet.
_NEEDS_THE_CODE = re.compile(
    r"""\b(?: mypy | \w*pyright | ty | pyrefly | pylint | tsc | type\w*
            | vet | clippy | staticcheck | golangci-lint | build )\b""",
    re.VERBOSE,
)
_ALLOWED = "add tests to files of tests, and change those that the requirement contradicts"


class Tests(Stage):
    name = "tests"
    role = "tester"

    def wanted(self, task: Task, view: Trunk) -> bool:
        return not task.link(view)

    def prompt(self, task: Task, view: Trunk, role: str) -> str:
        runners = [suite.runner for suite in view.config.tests]
        return prompts.render("tester", task, view, role, runners=runners)

    def guard(self, task: Task, view: Trunk, changes: list[Change]) -> Ruling:
        users = users_in(task, view)
        return artefacts.allow_only(changes, lambda change: _is_to_tests(users, change), _ALLOWED)

    def check(self, submission: Submission) -> list[Objection]:
        if submission.ruling.objections:
            return submission.ruling.objections
        task = submission.task
        trunk = task.trunk()
        suites = task.session.suites
        task.say("running the suite with the new tests", "tests")
        tree, _ = submission.merged(trunk.commit)
        before = suites.baseline(trunk)
        request = SuiteRequest(submission.commit(tree, trunk.commit), trunk.config, lane=task.lane)
        edits = _edits_of_old_tests(submission)
        seen = suites.run(
            request, is_red=lambda seen: not edits and _breaks_old_tests(trunk, before, seen)
        )
        if seen.faults:
            return verify.run_faults(seen, trunk.config)

        paths = {change.path for change in submission.changes}
        new = new_tests.found(before, seen, paths)
        harmed = [result for result in trunk.bar().harm(before, seen) if result not in new]
        contradicted = [each for each in harmed if _is_due_to(edits, each)]
        needless = [each for each in edits if not any(_is_due_to([each], r) for r in contradicted)]
        if needless:
            return artefacts.allow_only(needless, lambda _: False, _ALLOWED).objections
        tests = [result for result in new if result.outcome is not CaseOutcome.UNBUILT]
        tests += [result for result in contradicted if not verify.is_gone(result)]
        sources = {each.file: task.objects.read(tree, each.file) or b"" for each in tests}
        objections = new_tests.judge(tests, sources, trunk.config)
        if objections:
            return objections
        task.remember(found=_linking_cells(tests, paths))
        harmed = [result for result in harmed if result not in contradicted]
        return verify.regressions(harmed, trunk.config) + _gate_objections(seen, paths)

    def accept(self, submission: Submission) -> Verdict:
        approvals.require_for_old_tests(submission, _edits_of_old_tests(submission))
        return artefacts.keep(submission, self.name, submission.task.record.found)


def _breaks_old_tests(trunk: Trunk, before: SuiteRun, seen: SuiteRun) -> bool:
    return any(result.key in before.by_key for result in trunk.bar().harm(before, seen))


def _is_to_tests(users: Users, change: Change) -> bool:
    """A file of any name will do, if the runner was seen to find tests, and only tests, in it."""
    rule = users.policy.rule_for(change.path)
    is_a_test = rule is TESTS or (not rule and users.is_test(change.path))
    return is_a_test and (not change.new or change.new.is_file)


def _edits_of_old_tests(submission: Submission) -> list[Change]:
    blobs = submission.task.objects.blob
    return [
        each
        for each in submission.changes
        if each.old
        and not new_tests.only_adds(each.path, content(each.old, blobs), content(each.new, blobs))
    ]


def _is_due_to(edits: list[Change], harmed: CaseResult) -> bool:
    """Any test may read a file of data, such as its expected output."""
    return any(
        each.path == harmed.file or harmed.covers(each.path) or not source.is_source(each.path)
        for each in edits
    )


def _gate_objections(seen: SuiteRun, paths: set[str]) -> list[Objection]:
    """Return what the gates say of the tester's own files, less what only the code can fix."""
    objections: list[Objection] = []
    for gate in seen.failed_gates:
        needs_the_code = _NEEDS_THE_CODE.search(f"{gate.name} {gate.command}")
        if not needs_the_code and any(path in gate.output for path in paths):
            objections += gate.objections
    return objections


def _linking_cells(new: list[CaseResult], paths: set[str]) -> dict[str, str]:
    """Return the row's `test_module` and `test_function` for the new tests."""
    named = [(result.file, links.name_for(result)) for result in new if result.name]
    tests = list(dict.fromkeys(named))
    files = {file for file, _ in tests}
    # A file that cannot be loaded yet has no names to give, so the whole of it is linked.
    unloaded = sorted(path for path in paths if any(result.covers(path) for result in new))
    if len(files) == 1 and not unloaded:
        module = files.pop()
        function = "|".join(name for _, name in tests)
    else:
        module = "|".join([*(f"{file}::{name}" for file, name in tests), *unloaded])
        function = ""
    return {"test_module": as_text(module), "test_function": as_text(function)}
