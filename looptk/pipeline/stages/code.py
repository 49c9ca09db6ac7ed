"""The coder makes the linked test pass."""

from looptk.git.changes import Change
from looptk.pipeline.stages import already_done, challenge, check, inspection, own_test
from looptk.pipeline.stages.protocol import Land, Stage, Verdict
from looptk.pipeline.stages.submission import Submission, coders_guard
from looptk.referee import linked_tests
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk, code_of


class Code(Stage):
    name = "code"
    role = "coder"

    def __init__(self, land: Land) -> None:
        self._land = land

    def wanted(self, task: Task, view: Trunk) -> bool:
        return True

    def prompt(self, task: Task, view: Trunk, role: str) -> str:
        link = task.link(view)
        config = view.config
        return prompts.render(
            "coder",
            task,
            view,
            role,
            command=own_test.whole_suite(view, link),
            own_command=own_test.linked_tests(task, view, link),
            has_more_steps=own_test.has_more_steps(task, view, link),
            others_may_fail=task.trunk().bar(closing=(task.id,)).excuses_any,
            gates=config.shell_gates,
            config=config,
            closed=[p for p in (*config.protect, *config.immutable) if not p.startswith("!")],
            contracts=list(filter(view.has, config.contracts)),
        )

    def guard(self, task: Task, view: Trunk, changes: list[Change]) -> Ruling:
        return coders_guard(task, view, changes)

    def check(self, submission: Submission) -> list[Objection]:
        return check.check(submission)

    def review(self, submission: Submission) -> list[Objection]:
        task = submission.task
        if submission.is_empty:
            return _objections_to_no_change(submission)
        if task.is_row and task.trunk().config.challenges:
            objections = challenge.face(submission)
            if objections:
                return objections
        return super().review(submission)

    def accept(self, submission: Submission) -> Verdict:
        return challenge.land_without(submission, self._land, self._land(submission))


def _objections_to_no_change(submission: Submission) -> list[Objection]:
    """The linked test passes and the coder changed nothing. Other work may have made it pass."""
    task = submission.task
    trunk = task.trunk()
    link = task.link(task.view(trunk))
    if not link:
        return [Objection("no-change", "Nothing was changed.")]
    if _has_failed_on_this_code(task, trunk):
        task.remember(flaky=True)
        summary = f"{link} is flaky: it failed on {trunk.name}, and then passed with no change."
        return [Objection("flaky", summary, needs_person=True)]
    examined = already_done.examine(task, task.view(trunk), link)
    inspection.remember(submission, trunk, submission.tree, examined.doubts)
    return list(examined.objections)


def _has_failed_on_this_code(task: Task, trunk: Trunk) -> bool:
    link = task.link(trunk)
    if not link:  # the tester's tests were seen to fail when it wrote them
        return code_of(task.objects, trunk.places, task.record.artefacts_base) == trunk.code
    baseline = task.session.suites.fresh_baseline(trunk)
    on_trunk = linked_tests.compare(link, trunk.config, baseline, None)
    return not all(each.passes_but_for_its_marker for each in on_trunk.not_passed)
