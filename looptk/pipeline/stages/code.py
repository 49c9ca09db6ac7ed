"""The coder makes the linked test pass."""

import posixpath

from looptk.git.changes import Change
from looptk.pipeline.stages import check
from looptk.pipeline.stages.protocol import Land, Stage, Verdict
from looptk.pipeline.stages.submission import Submission, coders_guard
from looptk.referee.guard import Ruling
from looptk.referee.links import Link
from looptk.referee.results import Objection
from looptk.referee.runners.registry import command_of
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk


class Code(Stage):
    name = "code"
    role = "coder"

    def __init__(self, land: Land) -> None:
        self._land = land

    def wanted(self, task: Task, view: Trunk) -> bool:
        return True

    def prompt(self, task: Task, view: Trunk, role: str) -> str:
        command = _test_command(view, task.link(view))
        gates = view.config.shell_gates
        return prompts.render("coder", task, view, role, command=command, gates=gates)

    def guard(self, task: Task, view: Trunk, changes: list[Change]) -> Ruling:
        return coders_guard(task, view, changes)

    def check(self, submission: Submission) -> list[Objection]:
        return check.check(submission)

    def accept(self, submission: Submission) -> Verdict:
        return self._land(submission)


def _test_command(view: Trunk, link: Link | None) -> str:
    """Return the command of the suite that has the linked test, to run from the root."""
    suites = view.config.tests
    suite = next((suite for suite in suites if link and link.places(suite)), suites[0])
    command = command_of(suite)
    if posixpath.normpath(suite.cwd) == ".":
        return command
    return f"cd {suite.cwd} && {command}"
