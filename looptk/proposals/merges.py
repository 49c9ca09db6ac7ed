"""Whether a pull request has been merged, as git alone can tell."""

from looptk.git.repository import Repository
from looptk.project.pulls import Proposal

TRAILER = "Proposal"

_MOST_COMMITS = 100
_MOST_PATHS = 50


def seen_in(repository: Repository, target: str, proposal: Proposal, tip: str | None) -> str | None:
    """Return a commit of the target that has the work, by a merge, a squash or a rebase."""
    objects = repository.objects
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
