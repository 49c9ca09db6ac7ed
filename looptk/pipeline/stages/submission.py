"""Work that the guard has seen."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass

from looptk.git.changes import Change
from looptk.masking import Mask
from looptk.pipeline.stages import sifting
from looptk.pipeline.stages.exemptions import Exemptions
from looptk.project import asks
from looptk.project.asks import Ask
from looptk.project.names import AGENT
from looptk.referee import guard
from looptk.referee.guard import Ruling
from looptk.referee.protection.observed import ObservedBar
from looptk.referee.protection.users import Users
from looptk.referee.results import Doubt
from looptk.task.task import Task
from looptk.text import digest
from looptk.trunk.view import Trunk

Guard = Callable[[Task, Trunk, list[Change]], Ruling]
"""Judges the changes that one role has made, given the task's view of trunk."""


@dataclass(frozen=True)
class Submission:
    task: Task
    work: str
    """The commit with everything that the role wrote."""
    base: str
    """The commit of trunk that the work started from."""
    start: str
    """That commit's tree with the task's accepted artefacts: what the role was given."""
    tree: str
    """The work with every protected path put back, and without its litter."""
    ruling: Ruling
    asks: tuple[Ask, ...] = ()
    """Those of the ruling's objections that a person may overrule."""
    exempted: Collection[str] = ()
    """The marks of the approvals by which others were overruled."""

    @property
    def is_empty(self) -> bool:
        return self.tree == self.start

    @property
    def changes(self) -> list[Change]:
        return self.task.objects.changes(self.start, self.tree)

    def seal(self, stage: str, trunk: Trunk) -> str:
        """Return what a verdict is bound to: this diff, against these criteria, and no other."""
        return digest(stage, self.changes, self.task.row(trunk).criteria)

    def patch(self) -> str:
        return self.task.objects.patch(self.start, self.tree)

    def merged(self, onto: str) -> tuple[str, list[str]]:
        """Merge the work into `onto`. Returns the tree, and the paths in conflict."""
        return self.task.objects.merge(self.base, onto, self.tree)

    def commit(self, tree: str, parent: str) -> str:
        """Return a commit of `tree` for a checkout to be made from. It never reaches trunk."""
        return self.task.objects.draft(tree, [parent], f"Candidate for {self.task.key}\n", AGENT)


def ask_a_person(
    submission: Submission, wanted: Sequence[Ask], doubts: Sequence[Doubt] = ()
) -> None:
    """Record what `looptk show` is to show of this work, and `looptk approve` to let through."""
    task = submission.task
    if not wanted:
        return
    if submission.work != submission.base:
        task.refs.keep(submission.work)
    task.remember(
        asked=asks.stored(wanted),
        asked_about=[submission.base, submission.work],
        doubts=[asdict(each) for each in doubts],
    )


def coders_guard(task: Task, view: Trunk, changes: list[Change]) -> Ruling:
    observed = ObservedBar(users_in(task, view)) if changes else None
    return guard.judge(changes, view.policy, task.objects.blob, task.row(view).paths, observed)


def users_in(task: Task, view: Trunk) -> Users:
    """Return who uses what in this version, as far as this task's tests and earlier runs show."""
    row = task.row(view)
    runs = task.session.suites.seen_so_far(task.trunk())
    linked = view.linked_files(view.link(row))
    return Users.of(view.policy, runs, view.files_with, view.requirement(row), linked)


def screen(task: Task, work: str, trunk: Trunk, judge: Guard = coders_guard) -> Submission:
    """Put a commit of the task's before the guard, with the policy of `trunk`."""
    objects = task.objects
    base = task.refs.base_of(work, trunk.commit)
    start, _ = task.with_artefacts(base)
    supplied = {path: objects.entry(start, path) for path in task.record.supplied}
    own = objects.edit(work, supplied)
    changes = objects.changes(start, own)
    view = task.view(trunk)
    exemptions = Exemptions(changes, asks.approved_marks(task.record))
    sifted = sifting.sift(task, view, work, changes, exemptions.covers)
    the_work = [change for change in changes if change.path not in sifted.put_back]
    judged = exemptions.applied_to(judge(task, view, the_work))
    ruling = _joined(judged, sifted, task.project.secrets.all())
    originals = {change.path: change.old for change in changes if change.path in ruling.put_back}
    tree = objects.edit(own, originals)
    wanted = exemptions.wanted_for(ruling)
    return Submission(task, work, base, start, tree, ruling, wanted, exemptions.used)


def _joined(one: Ruling, other: Ruling, mask: Mask) -> Ruling:
    """Return both rulings as one, with the secrets masked in the lines that they quote."""
    return Ruling(
        objections=mask.within(one.objections + other.objections),
        put_back=one.put_back | other.put_back,
        set_aside=mask.within(one.set_aside + other.set_aside),
        notes=mask.within(one.notes + other.notes),
    )


def as_it_stands(task: Task, judge: Guard = coders_guard) -> Submission:
    """Screen the task's work, committed or not. With no branch yet, the submission is empty."""
    trunk = task.trunk()
    return screen(task, task.worktree.work() or trunk.commit, trunk, judge)


def nothing(task: Task, trunk: Trunk) -> Submission:
    """Return a submission that changes nothing, for a row that may be done already."""
    return screen(task, trunk.commit, trunk)
