"""The three state files, as they are at this moment."""

from collections.abc import Callable

from looptk.errors import LooptkError
from looptk.state import followups, places, pointer
from looptk.state.backlog import Backlog
from looptk.state.followups import Followup
from looptk.state.places import Places
from looptk.state.pointer import Pointer


class BacklogCache:
    """Parses the CSV, unless it is as it was last time. A large one takes a second."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._last: tuple[bytes, Backlog] | None = None

    def parse(self, data: bytes) -> Backlog:
        last = self._last
        if not last or last[0] != data:
            last = (data, Backlog(data, self._name))
            self._last = last
        return last[1]


class StateFiles:
    def __init__(self, where: Places, read: Callable[[str], bytes | None]) -> None:
        self.places = where
        self._read = read
        self.live_rows = BacklogCache(where.requirements)
        self.committed_rows = BacklogCache(where.requirements)

    def backlog(self) -> Backlog:
        path = self.places.requirements
        data = self._read(path)
        if data is not None:
            return self.live_rows.parse(data)
        searched = ", ".join(places.REQUIREMENTS) if path == places.REQUIREMENTS[0] else path
        raise LooptkError(
            f"There is no requirements file (looked for {searched}). To make one, run: looptk init"
        )

    def pointer(self) -> Pointer:
        """Return what NEXT.md says."""
        return pointer.read(self._read(self.places.next), self.places.next)

    def followups(self) -> list[Followup]:
        return followups.read(self._read(self.places.followups), self.places.followups)

    def open_followups(self) -> list[Followup]:
        return [item for item in self.followups() if item.is_open]
