"""Whether a pull request has been merged, as git alone can tell."""

import re

from looptk.git.objects import Objects
from looptk.git.repository import Repository
from looptk.project.names import PULL_BRANCHES
from looptk.project.pulls import Proposal
from looptk.project.trunk_branch import TrunkBranch
from looptk.text import one_line, slug
from looptk.trunk.messages import Trailer

TRAILER = "Proposal"

_MOST_COMMITS = 100
_MOST_PATHS = 50


def trailers(name: str, proposal: Proposal) -> list[Trailer]:
    """Return what trunk's own commit says of a proposal: enough for another clone to follow it."""
    return [
        ("Proposed", name),
        ("Pull-request", proposal.where),
        ("Branch", proposal.branch),
        ("Proposed-as", proposal.token),
    ]


def recalled(trunk: TrunkBranch, name: str) -> Proposal:
    """Return as much of a proposal as trunk's history has."""
    wanted = (
        "--max-count=1",
        "--extended-regexp",
        f"--grep=^Proposed: {re.escape(one_line(name))}$",
    )
    commit = trunk.repository.git("rev-list", *wanted, trunk.ref, "--")
    message = trunk.repository.objects.message(commit) if commit else ""
    said = dict(re.findall(r"(?m)^(Branch|Proposed-as): (\S+)$", message))
    branch = said.get("Branch", PULL_BRANCHES + slug(name))
    return Proposal(branch, said.get("Proposed-as", ""), is_pushed=True)


def is_undone(objects: Objects, target: str, proposal: Proposal) -> bool:
    """Return whether taking a merged change off the target would change nothing."""
    if not proposal.on_target:
        return False
    (without,) = objects.parents(proposal.on_target)
    tree, conflicts = objects.merge(proposal.on_target, target, without)
    return not conflicts and tree == objects.tree(target)


def seen_in(repository: Repository, target: str, proposal: Proposal, tip: str | None) -> str | None:
    """Return a commit of the target that has the work, by a merge, a squash or a rebase."""
    objects = repository.objects
    if not proposal.head:
        return _by_its_trailer(repository, target, proposal)
    for head in dict.fromkeys(filter(None, [tip, proposal.head])):
        base = objects.merge_base(target, head)
        if not base:
            continue
        if base == head == proposal.head:
            return head
        since = f"{base}..{target}"
        found = _by_its_trailer(repository, since, proposal) or _by_content(
            repository, since, base, head
        )
        if found:
            return found
    return None


def _by_its_trailer(repository: Repository, since: str, proposal: Proposal) -> str | None:
    if not proposal.token:
        return None
    wanted = ("--fixed-strings", f"--grep={TRAILER}: {proposal.token}")
    return repository.git("rev-list", "--max-count=1", *wanted, since, "--") or None


def _by_content(repository: Repository, since: str, base: str, head: str) -> str | None:
    """Return the first commit to which the branch would add nothing."""
    objects = repository.objects
    paths = [change.path for change in objects.changes(base, head)][:_MOST_PATHS]
    if not paths:
        return None
    commits = repository.git("rev-list", "--first-parent", "--reverse", since, "--", *paths)
    for commit in commits.split()[:_MOST_COMMITS]:
        tree, conflicts = objects.merge(base, commit, head)
        if not conflicts and tree == objects.tree(commit):
            return commit
    return None
