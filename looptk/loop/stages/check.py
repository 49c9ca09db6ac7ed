"""The quick half of the referee: the guard, then the linked test on the work merged into trunk."""

from dataclasses import dataclass

from looptk.errors import LooptkError
from looptk.loop import prompts
from looptk.loop.job import Job
from looptk.loop.trunk import Trunk
from looptk.loop.workplaces import AGENT
from looptk.referee import guard, preparation, verify
from looptk.referee.bench import Order
from looptk.referee.guard import Ruling
from looptk.referee.results import Objection
from looptk.text import listed


@dataclass(frozen=True)
class Submission:
    """Work that the guard has seen."""

    job: Job
    work: str
    base: str
    """The commit of trunk that the work started from."""
    tree: str
    """The work with every protected path put back."""
    ruling: Ruling

    @property
    def is_empty(self) -> bool:
        return self.tree == self.job.session.objects.tree(self.base)

    def merged(self, onto: str) -> tuple[str, list[str]]:
        return self.job.session.objects.merge(self.base, onto, self.tree)


def screen(job: Job, work: str, trunk: Trunk) -> Submission:
    objects = job.session.objects
    base = objects.merge_base(trunk.commit, work)
    if not base:
        raise LooptkError(f"{job.place.branch} shares no history with {job.project.trunk}. Rebase it, or delete it.")
    changes, row = objects.changes(base, work), job.row(trunk)
    link = trunk.link(row)
    tests = "\n".join(prompts.test_sources(trunk, link).values()) if link and changes else ""
    ruling = guard.judge(changes, trunk.policy, objects.blob, row.paths, tests)
    tree = objects.edit(work, {change.path: change.old for change in changes if change.path in ruling.put_back})
    return Submission(job, work, base, tree, ruling)


def conflict(paths: list[str]) -> Objection:
    summary = f"Trunk has moved, and the work conflicts with it in {listed(paths)}."
    return Objection("conflict", f"{summary} Resolve the conflict, keeping what both sides meant.")


def check(submission: Submission, trunk: Trunk) -> list[Objection]:
    job, session = submission.job, submission.job.session
    if submission.ruling.objections:
        return submission.ruling.objections
    tree, conflicts = submission.merged(trunk.commit)
    if conflicts:
        return [conflict(conflicts)]
    link = trunk.link(job.row(trunk))
    if not link:
        return []
    job.say(f"running {link}", "check")
    candidate = session.objects.draft(tree, [trunk.commit], f"Candidate for {job.key}\n", AGENT)
    seen = session.examine(Order(candidate, trunk.config, only=(link,)))
    objections = verify.doubts(seen, trunk.config) or verify.linked(link, trunk.config, seen)
    if objections and submission.is_empty:
        objections.insert(0, Objection("no-change", "Nothing was changed, and the linked test does not pass."))
    return objections and objections + _ignored_files(job, trunk)


def _ignored_files(job: Job, trunk: Trunk) -> list[Objection]:
    checkout, caches = job.place.checkout(), preparation.caches(trunk.config)
    if ignored := checkout and checkout.ignored(caches):
        summary = f"git ignores {listed(ignored)}, so the tests ran without it (rule: ignored)."
        return [Objection("ignored", f"{summary} Code must be in files that git tracks.")]
    return []
