"""What home's index and files must become when trunk moves, worked out before any is written."""

from dataclasses import dataclass
from functools import partial

from looptk.errors import InTheWay
from looptk.git.changes import Entry
from looptk.git.home import Home
from looptk.project.project import Project
from looptk.project.retirement import Retirement
from looptk.state import edits as splices
from looptk.state import files
from looptk.state.edits import Edit
from looptk.text import listed
from looptk.trunk.view import StoredFiles


@dataclass(frozen=True)
class Move:
    """One move of trunk. The fields' names are a stored format."""

    old: str
    new: str
    edits: list[Edit]
    """These are repeated on the index and the working files, which may hold a person's rows."""
    retirements: list[Retirement]


class HomeUpdate:
    """Code is checked out, and shared files are edited in place. The caller holds home's lock."""

    def __init__(self, project: Project, home: Home, move: Move, tip: str | None = None) -> None:
        """`tip` is where trunk is now, for a move that was cut short."""
        self._home = home
        self._move = move
        self._objects = project.repository.objects
        self._stored = StoredFiles(project.home, project.places)

        # What a person has committed since, after removing the lock by hand, is theirs to keep.
        later = {change.path for change in self._objects.changes(move.new, tip or move.new)}
        shared = {edit.path for edit in move.edits} - later
        changes = self._objects.changes(move.old, move.new)
        code = [each for each in changes if each.path not in shared and each.path not in later]

        self._shared = sorted(shared)
        self._new_blobs: list[str] = []
        self._staged, self._sparse = home.staged({change.path for change in code} | shared)
        self._index = {
            change.path: change.new
            for change in code
            if self._staged.get(change.path) == change.old
        }
        for path in self._shared:
            self._index |= self._shared_entry(path)
            # A half-saved file fails here, before the move.
            splices.apply(move.edits, path, project.home.read(path))

        self._on_disk = [change for change in code if change.path not in self._sparse]
        self._untouched = home.untouched(self._on_disk)
        self._to_place = [change for change in self._on_disk if change.path in self._untouched]

    def _shared_entry(self, path: str) -> dict[str, Entry | None]:
        """Return the index's new entry for a shared file, which keeps what a person has staged."""
        staged = self._staged.get(path)
        if staged == self._objects.entry(self._move.old, path):
            return {path: self._objects.entry(self._move.new, path)}
        if not staged:
            return {}
        content = splices.apply(self._move.edits, path, self._stored.read(path, staged))
        if content is None:
            return {}
        entry = self._stored.write(path, content, like=staged)
        self._new_blobs.append(entry.oid)
        return {path: entry}

    def require_clear(self) -> None:
        """Refuse if the update would overwrite something that a person has not committed."""
        blocked = self._home.in_the_way(self._on_disk, self._staged, self._untouched)
        if blocked:
            raise InTheWay(
                f"Landing would overwrite what you have not committed in {listed(blocked)} "
                f"({self._home.path}). Commit it, stash it or move it away."
            )

    def unpack(self) -> None:
        """Write the new files aside, so that `carry_out` needs no more room on the disk."""
        self._home.unpack(self._to_place)

    def carry_out(self, with_files: bool = True) -> None:
        if with_files:
            self._home.place(self._to_place)
        for path in self._shared:
            files.update(self._home.path / path, partial(splices.apply, self._move.edits, path))
        self._home.stage(self._index, self._sparse, self._new_blobs)
