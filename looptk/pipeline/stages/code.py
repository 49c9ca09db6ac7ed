"""The coder makes the linked test pass."""

import posixpath

from looptk.git.changes import Change
from looptk.pipeline.stages import check, land
from looptk.pipeline.stages.check import Submission
from looptk.pipeline.stages.protocol import Land, Stage, Verdict
from looptk.referee import runners
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk


class Code:
    name, role = "code", "coder"

    def __init__(self, land: Land) -> None:
        self._land = land

    def wanted(self, job: Task, view: Trunk) -> bool:
        return True

    def prompt(self, job: Task, view: Trunk, role: str) -> str:
        link, suites = view.link(job.row(view)), view.config.tests
        suite = next((suite for suite in suites if link and link.places(suite)), suites[0])
        command = suite.command or runners.named(suite.runner).command
        command = (
            command if posixpath.normpath(suite.cwd) == "." else f"cd {suite.cwd} && {command}"
        )
        return prompts.render("coder", job, view, role, command=command, gates=view.config.gates)

    def guard(self, job: Task, view: Trunk, changes: list[Change]) -> Ruling:
        return check.coders_guard(job, view, changes)

    def gate(self, submission: Submission) -> list[Objection]:
        return check.check(submission, submission.job.session.trunk())

    def accept(self, submission: Submission) -> Verdict:
        return self._land(submission)


STAGE: Stage = Code(land.land)
