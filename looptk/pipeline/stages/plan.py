"""The architect drafts the phase document of a row that has none."""

import posixpath

from looptk.git.changes import Change
from looptk.pipeline.stages import artefacts
from looptk.pipeline.stages.check import Submission
from looptk.pipeline.stages.protocol import Stage, Verdict
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk import phase_documents
from looptk.trunk.view import Trunk


class Plan:
    name, role = "plan", "architect"

    def path(self, job: Task, view: Trunk) -> str:
        return posixpath.normpath(phase_documents.path_for(view, job.row(view)))

    def wanted(self, job: Task, view: Trunk) -> bool:
        return not view.objects.entry(view.commit, self.path(job, view)) or not job.row(view).file

    def prompt(self, job: Task, view: Trunk, role: str) -> str:
        return prompts.render(
            "plan",
            job,
            view,
            role,
            path=self.path(job, view),
            skeleton=phase_documents.skeleton(view, job.row(view)),
        )

    def guard(self, job: Task, view: Trunk, changes: list[Change]) -> Ruling:
        path = self.path(job, view)
        return artefacts.only(changes, lambda change: change.path == path, f"write {path}")

    def gate(self, submission: Submission) -> list[Objection]:
        job = submission.job
        return artefacts.require_document(submission, self.path(job, job.view(job.session.trunk())))

    def accept(self, submission: Submission) -> Verdict:
        job = submission.job
        return artefacts.keep(
            submission,
            self.name,
            {"requirement_file": self.path(job, job.view(job.session.trunk()))},
        )


STAGE: Stage = Plan()
