"""The owner's name for an MCP server that was given none."""

import itertools
import re
import threading

from filelock import FileLock, Timeout

from looptk.errors import LooptkError
from looptk.project import claims
from looptk.project.project import Project
from looptk.text import listed


class ServerName:
    """A name that no other live server has. It is chosen by the first call that needs one.

    A lock holds it, and dies with the server. A pid would not do, since those repeat in containers.
    """

    def __init__(self, user: str) -> None:
        self._user = user
        self._number = 0
        self._held: FileLock | None = None
        self._choosing = threading.Lock()

    def for_task(self, project: Project, name: str | None) -> str:
        """Return the name to act under: a dead server's, if the call is about its claim."""
        with self._choosing:
            holders = self._servers_with_a_claim(project)
            if self._number not in holders.values():
                self._choose(project, name or claims.task_here(project), holders)
            return f"{self._user}-mcp-{self._number}"

    def _choose(self, project: Project, name: str | None, holders: dict[str, int]) -> None:
        if not name and not self._held:
            name = _the_only_one_left(project, holders)
        if name in holders and self._take(project, holders[name]):
            return
        unused = (number for number in itertools.count(1) if number not in holders.values())
        while not self._held:
            self._take(project, next(unused))

    def _servers_with_a_claim(self, project: Project) -> dict[str, int]:
        """Return the number of each, by its task."""
        pattern = rf"{re.escape(self._user)}-mcp-([1-9]\d{{0,3}})"
        held = claims.held(project)
        owners = {name: re.fullmatch(pattern, claim.owner) for name, claim in held.items()}
        return {name: int(owner[1]) for name, owner in owners.items() if owner}

    def _take(self, project: Project, number: int) -> bool:
        lock = _acquired(project, number)
        if not lock:
            return False
        if self._held:
            self._held.release()
        self._held = lock
        self._number = number
        return True


def _the_only_one_left(project: Project, holders: dict[str, int]) -> str | None:
    """Return the task of the one server that has died, if any has."""
    left = [name for name, number in holders.items() if _is_dead(project, number)]
    if len(left) > 1:
        raise LooptkError(
            f"Servers that have ended still hold {listed(left)}. "
            "Give `id`: the one that was yours, or else a task that `next` offers."
        )
    return left[0] if left else None


def _is_dead(project: Project, number: int) -> bool:
    lock = _acquired(project, number)
    if lock:
        lock.release()
    return lock is not None


def _acquired(project: Project, number: int) -> FileLock | None:
    """Return the lock on a name, now held; None if a live server has it."""
    path = project.runtime / "locks" / f"mcp-{number}"
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)  # each call has a thread of its own
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock
