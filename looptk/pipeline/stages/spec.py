"""The architect writes what the finished work must do, in a file of its own."""

from looptk.git.changes import Change
from looptk.pipeline.stages import artefacts
from looptk.pipeline.stages.check import Submission
from looptk.pipeline.stages.protocol import Stage, Verdict
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk


class Spec:
    name, role = "spec", "architect"

    def wanted(self, job: Task, view: Trunk) -> bool:
        return not view.objects.entry(view.commit, job.spec)

    def prompt(self, job: Task, view: Trunk, role: str) -> str:
        return prompts.render("spec", job, view, role, path=job.spec)

    def guard(self, job: Task, view: Trunk, changes: list[Change]) -> Ruling:
        return artefacts.only(changes, lambda change: change.path == job.spec, f"write {job.spec}")

    def gate(self, submission: Submission) -> list[Objection]:
        return artefacts.require_document(submission, submission.job.spec)

    def accept(self, submission: Submission) -> Verdict:
        return artefacts.keep(submission, self.name, {})


STAGE: Stage = Spec()
