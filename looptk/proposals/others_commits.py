"""What somebody else has pushed to a pull request's branch. It is built on, and never replaced."""

from dataclasses import replace

from looptk.git.objects import Objects
from looptk.project import pulls
from looptk.project.names import AGENT
from looptk.project.pulls import Proposal
from looptk.project.stops import Reason, Stuck
from looptk.task.task import Task
from looptk.text import listed


def are_on(proposal: Proposal, tip: str | None) -> bool:
    return tip is not None and tip not in proposal.replaceable


def settled(objects: Objects, proposal: Proposal, tip: str | None) -> Proposal:
    """Return the proposal with its last push recorded, if a kill came between the two."""
    if proposal.is_pushed or not tip or not objects.contains(tip, proposal.head):
        return proposal
    return replace(proposal, is_pushed=True, known=proposal.on_target)


def added_to(tree: str, task: Task, proposal: Proposal, tip: str, target: str) -> str:
    """Return a pull request's new tree with their changes in it. Raises Stuck."""
    _, expected = _without_theirs(task.objects, proposal, tip, target)
    merged, conflicts = task.objects.merge(expected, tree, tip)
    if conflicts:
        why = (
            f"a commit that somebody else pushed to {proposal.branch} conflicts with "
            f"the new work on {task.id}, in {listed(conflicts)}"
        )
        raise Stuck(Reason.BLOCKER, why, "If that is a test, commit their version here")
    return merged


def show_to_the_coder(task: Task, proposal: Proposal, tip: str, target: str) -> None:
    """Merge their changes into the task's work, but for those that a coder may not make."""
    objects = task.objects
    base, expected = _without_theirs(objects, proposal, tip, target)
    policy = task.view().policy
    changes = objects.changes(expected, tip)
    theirs = {each.path: each.new for each in changes if not policy.rule_for(each.path)}
    if not theirs:
        return
    with_theirs = objects.edit(expected, theirs)
    work = task.worktree.work() or task.refs.begin()
    tree, conflicts = objects.merge(expected, work, with_theirs)
    task.worktree.reset(objects.draft(tree, [work], f"From {proposal.branch}\n", AGENT))
    if conflicts:
        feedback = f"Somebody else has pushed to the pull request. Resolve {listed(conflicts)}."
        task.remember(redo=True, feedback=feedback)
    known = objects.draft(with_theirs, [base], f"Known of {proposal.branch}\n", AGENT)
    pulls.save(task.project.repository, task.key, replace(proposal, known=known))


def _without_theirs(objects: Objects, proposal: Proposal, tip: str, target: str) -> tuple[str, str]:
    """Return the commit of the target under the branch, and that with looptk's part alone."""
    base = objects.merge_base(tip, target) or target
    if not proposal.known:
        return base, base
    (earlier_base,) = objects.parents(proposal.known)
    tree, _ = objects.merge(earlier_base, base, proposal.known)
    return base, tree
