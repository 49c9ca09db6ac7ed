"""The architect drafts the phase document of a row that has none."""

import posixpath

from looptk.git.changes import Change
from looptk.pipeline.stages import artefacts
from looptk.pipeline.stages.protocol import Stage, Verdict
from looptk.pipeline.stages.submission import Submission
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk import phase_documents
from looptk.trunk.view import Trunk


class Plan(Stage):
    name = "plan"
    role = "architect"

    def wanted(self, task: Task, view: Trunk) -> bool:
        return not task.row(view).file or not view.has(_path(task, view))

    def prompt(self, task: Task, view: Trunk, role: str) -> str:
        skeleton = phase_documents.skeleton(view, task.row(view))
        return prompts.render("plan", task, view, role, path=_path(task, view), skeleton=skeleton)

    def guard(self, task: Task, view: Trunk, changes: list[Change]) -> Ruling:
        return artefacts.allow_only_document(changes, _path(task, view))

    def check(self, submission: Submission) -> list[Objection]:
        task = submission.task
        return artefacts.check_document(submission, _path(task, task.view()))

    def accept(self, submission: Submission) -> Verdict:
        task = submission.task
        return artefacts.keep(submission, self.name, {"requirement_file": _path(task, task.view())})


def _path(task: Task, view: Trunk) -> str:
    return posixpath.normpath(phase_documents.path_for(view, task.row(view)))
