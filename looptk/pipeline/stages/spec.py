"""The architect writes what the finished work must do, in a file of its own."""

from looptk.git.changes import Change
from looptk.pipeline.stages import artefacts
from looptk.pipeline.stages.protocol import Stage, Verdict
from looptk.pipeline.stages.submission import Submission
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk


class Spec(Stage):
    name = "spec"
    role = "architect"

    def wanted(self, task: Task, view: Trunk) -> bool:
        return not view.has(task.spec_path)

    def prompt(self, task: Task, view: Trunk, role: str) -> str:
        return prompts.render("spec", task, view, role, path=task.spec_path)

    def guard(self, task: Task, view: Trunk, changes: list[Change]) -> Ruling:
        return artefacts.allow_only_document(changes, task.spec_path)

    def check(self, submission: Submission) -> list[Objection]:
        return artefacts.check_document(submission, submission.task.spec_path)

    def accept(self, submission: Submission) -> Verdict:
        return artefacts.keep(submission, self.name, cells={})
