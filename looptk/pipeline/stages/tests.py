"""The tester, a role apart from the coder, writes the failing tests of a row that has none."""

import re

from looptk.git.changes import Change
from looptk.pipeline.stages import artefacts
from looptk.pipeline.stages.check import Submission
from looptk.pipeline.stages.protocol import Stage, Verdict
from looptk.referee import new_tests, verify
from looptk.referee.executor import SuiteRequest
from looptk.referee.guard import Ruling, content
from looptk.referee.policy import TESTS
from looptk.referee.results import CaseResult, Objection
from looptk.state.table import as_text
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk

# These rightly complain of a name that does not exist yet.
_NEEDS_THE_CODE = r"\b(?:mypy|\w*pyright|ty|pyrefly|pylint|tsc|vet|clippy|staticcheck|golangci-lint|build|type\w*)\b"


class Tests:
    name, role = "tests", "tester"

    def wanted(self, job: Task, view: Trunk) -> bool:
        return not view.link(job.row(view))

    def prompt(self, job: Task, view: Trunk, role: str) -> str:
        return prompts.render(
            "tester", job, view, role, runners=[suite.runner for suite in view.config.tests]
        )

    def guard(self, job: Task, view: Trunk, changes: list[Change]) -> Ruling:
        def adds_tests(change: Change) -> bool:
            old, new = (content(side, view.objects.blob) for side in (change.old, change.new))
            is_test = view.policy.rule_for(change.path) is TESTS and bool(
                change.new and change.new.is_file
            )
            return is_test and (not change.old or new_tests.only_adds(change.path, old, new))

        return artefacts.only(
            changes, adds_tests, "add tests, leaving those that exist as they are"
        )

    def gate(self, submission: Submission) -> list[Objection]:
        job, session = submission.job, submission.job.session
        trunk, files = session.trunk(), {change.path for change in submission.changes}
        if submission.ruling.objections:
            return submission.ruling.objections
        job.say("running the suite with the new tests", "tests")
        tree, _ = submission.merged(trunk.commit)
        before, order = (
            session.baseline(trunk),
            SuiteRequest(submission.commit(tree, trunk.commit), trunk.config),
        )
        seen = session.examine(order)
        new = new_tests.found(before, seen, files)
        sources = {path: session.objects.read(tree, path) or b"" for path in files}
        if objections := verify.run_faults(seen, trunk.config) or new_tests.judge(
            new, sources, trunk.config
        ):
            return objections
        job.remember(found=_cells(new, files))
        # In a compiled language, a test that does not build yet takes its package's other tests with it.
        harmed = [result for result in trunk.bar().harm(before, seen) if result not in new]
        gates = [
            gate
            for gate in seen.failed_gates
            if not re.search(_NEEDS_THE_CODE, f"{gate.name} {gate.command}")
        ]
        theirs = {gate.name for gate in gates if any(path in gate.output for path in files)}
        return verify.regressions(harmed, trunk.config) + verify.gates(seen, only=theirs)

    def accept(self, submission: Submission) -> Verdict:
        return artefacts.keep(submission, self.name, submission.job.record.found)


def _cells(new: list[CaseResult], files: set[str]) -> dict[str, str]:
    tests = dict.fromkeys(
        (result.file, result.name.partition("[")[0]) for result in new if result.name
    )
    whole = sorted(path for path in files if any(result.covers(path) for result in new))
    if len({file for file, _ in tests}) == 1 and not whole:
        return {
            "test_module": as_text(next(iter(tests))[0]),
            "test_function": as_text("|".join(name for _, name in tests)),
        }
    return {"test_module": as_text("|".join([*map("::".join, tests), *whole])), "test_function": ""}


STAGE: Stage = Tests()
