"""The owner's name for an MCP server that was given none."""

import contextlib
import itertools
import re
from collections.abc import Iterator

from filelock import Timeout

from looptk.project import claims
from looptk.project.project import Project
from looptk.state import files


@contextlib.contextmanager
def held_for(project: Project, user: str) -> Iterator[str]:
    """Hold a name that no live server has: that of a dead one with a claim, if there is one.

    The lock dies with its server. A pid would not do, since those repeat in containers.
    """
    pattern = rf"{re.escape(user)}-mcp-(\d{{1,4}})"
    owners = [re.fullmatch(pattern, claim.owner) for claim in claims.held(project).values()]
    with_a_claim = [int(owner[1]) for owner in owners if owner]
    for number in itertools.chain(with_a_claim, itertools.count(1)):
        lock = files.file_lock(project.runtime / "locks" / f"mcp-{number}")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            yield f"{user}-mcp-{number}"
        finally:
            lock.release()
        return
