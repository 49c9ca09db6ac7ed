"""What looptk remembers of a task's pull request.

It is the message of a commit under refs/looptk/, whose parents are the commits that it names.
"""

import dataclasses
import json
from dataclasses import dataclass, field

from looptk.git.repository import Repository
from looptk.project.names import AGENT, PULLS
from looptk.project.records import known_fields


@dataclass(frozen=True)
class Proposal:
    """The fields' names are a stored format. Each change is a commit on what it applies to."""

    branch: str
    token: str = ""
    """Is in the commit's message, and so in that of a squash or a rebase."""
    number: int | None = None
    url: str | None = None
    head: str = ""
    """The commit that looptk last made for the branch."""
    is_pushed: bool = False
    is_given_up: bool = False
    """It was closed. It may yet be reopened, until the task is proposed afresh."""
    replaceable: list[str] = field(default_factory=list)
    """Each commit of looptk's that was the only one on the branch."""
    work: str = ""
    """The task's own commit."""
    on_trunk: str = ""
    """The change as trunk is to get it, with the message of its landing."""
    on_target: str = ""
    """The change as the target is to get it, without anybody else's commits."""
    known: str = ""
    """What the branch has that the task's work accounts for. The rest is somebody else's."""
    summary: str = ""
    """The coder's, from before the latest revision."""
    description: str = ""
    """A digest of the body that looptk wrote."""
    answering: dict[str, str] = field(default_factory=dict)
    """The source of each request that the coder was given, by its id."""
    asked_at: str = ""
    """Where the branch was then."""

    @property
    def where(self) -> str:
        return self.url or self.branch


def load(repository: Repository, key: str) -> Proposal | None:
    commit = repository.objects.ref(PULLS + key)
    if not commit:
        return None
    return Proposal(**known_fields(Proposal, repository.objects.message(commit)))


def save(repository: Repository, key: str, proposal: Proposal) -> Proposal:
    objects = repository.objects
    held = [proposal.head, proposal.work, proposal.on_trunk, proposal.on_target, proposal.known]
    parents = list(filter(None, held))
    message = json.dumps(dataclasses.asdict(proposal), indent=1)
    commit = objects.draft(objects.tree(proposal.head), parents, message, AGENT)
    repository.set_refs({PULLS + key: commit})
    return proposal


def keys(repository: Repository) -> set[str]:
    return {ref.removeprefix(PULLS) for ref in repository.refs(PULLS)}


def forget(repository: Repository, key: str) -> None:
    repository.set_refs({PULLS + key: None})
