"""Brings home's index and files along when trunk moves, without disturbing a person's work.

Every step can be repeated, so a landing that was killed half way is finished by doing it again.
"""

import contextlib
import errno
import os
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from looptk.errors import HomeNotReady
from looptk.git import hidden_edits
from looptk.git.changes import SUBMODULE, Change, Entry, unstaged
from looptk.git.command import git, joined, split
from looptk.git.repository import Repository, git_dir

_OUR_LOCK = (
    b"looptk is moving trunk. "
    b"If it was killed, any looptk command finishes the move and removes this.\n"
)
_LOCK_PATIENCE = 10
_MOST_PATHS_AS_ARGUMENTS = 200
_NO_OBJECT = "0" * 40
_SKIP_WORKTREE = "S"


class Home:
    """The checkout that has trunk checked out."""

    def __init__(self, repository: Repository, path: Path) -> None:
        self.path = path
        self._repository = repository
        self._git_dir = git_dir(path)
        self._lock = self._git_dir / "index.lock"
        self._incoming = self._git_dir / "looptk-incoming"

    @property
    def locked_by_us(self) -> bool:
        with contextlib.suppress(FileNotFoundError), self._lock.open("rb") as file:
            return file.read(len(_OUR_LOCK)) == _OUR_LOCK
        return False

    def lock(self) -> None:
        """Take git's own index lock, or take it over from a looptk that died holding it."""
        shutil.rmtree(self._incoming, ignore_errors=True)
        self._incoming.mkdir()
        if self.locked_by_us:
            return
        (self._incoming / "lock").write_bytes(_OUR_LOCK)
        deadline = time.monotonic() + _LOCK_PATIENCE
        while not self._try_to_lock():
            if time.monotonic() > deadline:
                raise HomeNotReady(
                    f"another git command holds {self._lock}. "
                    "Let it finish, or delete that file if none is running."
                )
            time.sleep(0.02)

    def _try_to_lock(self) -> bool:
        try:
            os.link(self._incoming / "lock", self._lock)
        except FileExistsError:
            return False
        return True

    def unlock(self) -> None:
        """Give up the index lock, if it is looptk's."""
        if self.locked_by_us:
            self._lock.unlink()
        shutil.rmtree(self._incoming, ignore_errors=True)

    def staged(self, paths: Collection[str]) -> tuple[dict[str, Entry], set[str]]:
        """Return the index's entries for these paths, and those that a sparse checkout omits."""
        only = paths if len(paths) < _MOST_PATHS_AS_ARGUMENTS else ()
        entries = {}
        sparse = set()
        for line in split(git(self.path, "ls-files", "--stage", "-t", "-z", "--", *only)):
            facts, _, path = line.partition("\t")
            tag, mode, oid, stage = facts.split()
            if stage != "0" and path in paths:
                raise HomeNotReady(
                    f"{path} has an unresolved conflict in {self.path}. Resolve it first."
                )
            entries[path] = Entry(int(mode, 8), oid)
            if tag == _SKIP_WORKTREE and not os.path.lexists(self.path / path):
                sparse.add(path)
        return entries, sparse

    def in_the_way(
        self, changes: list[Change], staged: Mapping[str, Entry], untouched: set[str]
    ) -> list[str]:
        """Return the paths where the changes would overwrite uncommitted work, ignored or not."""
        staged_otherwise = set()
        touched = {}
        for change in changes:
            if staged.get(change.path) not in (change.old, change.new):
                staged_otherwise.add(change.path)
            if change.path not in untouched:
                touched[change.path] = change.new
        # A file that already is what the change would make it loses nothing.
        edited_otherwise = touched.keys() - self._matching(touched)
        return sorted(staged_otherwise | edited_otherwise)

    def untouched(self, changes: list[Change]) -> set[str]:
        """Return the paths whose working file is as it was before the change."""
        same = self._matching({change.path: change.old for change in changes if change.old})
        deleted = {change.path for change in changes if not change.new}
        added = {change.path for change in changes if not change.old}
        leaving = deleted & same
        vacant = {path for path in added if self._obstacles(path) <= leaving}
        return same | vacant

    def _obstacles(self, path: str) -> set[str]:
        """Return the files that would have to go before one could be written at this path."""
        target = self.path / path
        if _is_real_folder(target):
            inside = [found for found in target.rglob("*") if not _is_real_folder(found)]
            return {found.relative_to(self.path).as_posix() for found in inside}
        outermost_first = reversed(Path(path).parents[:-1])
        for parent in outermost_first:
            if (self.path / parent).is_symlink() or (self.path / parent).is_file():
                return {parent.as_posix()}
        if os.path.lexists(target):
            return {path}
        return set()

    def _matching(self, entries: Mapping[str, Entry | None]) -> set[str]:
        """Return the paths whose working file is this entry, or is absent where that is None."""
        matching = set()
        wanted = {}
        for path, entry in entries.items():
            if entry:
                wanted[path] = entry
            elif not os.path.lexists(self.path / path):
                matching.add(path)
        if wanted:
            # An index of our own defeats assume-unchanged and stale stats.
            env = self._scratch_index("probe", wanted)
            matching |= wanted.keys() - unstaged(self.path, env)
        return matching

    def _scratch_index(
        self, name: str, entries: Mapping[str, Entry | None], start: Path | None = None
    ) -> dict[str, str]:
        """Make an index with these entries, and return the variables that point git at it."""
        file = self._incoming / name
        file.unlink(missing_ok=True)
        if start and start.exists():
            # The copy keeps its time, which git reads to tell which stats it may trust.
            shutil.copy2(start, file)
        removals = []
        additions = []
        for path, entry in entries.items():
            if entry:
                additions.append(f"{entry.mode:o} {entry.oid}\t{path}")
            else:
                removals.append(f"0 {_NO_OBJECT}\t{path}")
        lines = joined(removals + additions)
        env = {"GIT_INDEX_FILE": str(file), **self._repository.scratch.reading()}
        git(self.path, "update-index", "-z", "--index-info", stdin=lines, env=env)
        return env

    def unpack(self, changes: list[Change]) -> None:
        """Write the new files, through the user's filters, where `place` need only rename them."""
        entries = {change.path: change.new for change in changes if change.new}
        if entries:
            env = self._scratch_index("new", entries)
            git(self.path, "checkout-index", "--all", f"--prefix={self._incoming}/files/", env=env)

    def place(self, changes: Iterable[Change]) -> None:
        """Make the working files follow the changes. Deletions go first, to make room."""
        changes = list(changes)
        for change in changes:
            if not change.new:
                self._delete(change.path, change.old)
        for change in changes:
            if change.new:
                self._put(change.path, change.new)

    def _delete(self, path: str, old: Entry | None) -> None:
        target = self.path / path
        if old and old.mode != SUBMODULE:
            target.unlink(missing_ok=True)
        folder = target if target.is_dir() else target.parent
        # Only empty folders go.
        with contextlib.suppress(OSError):
            os.removedirs(folder)

    def _put(self, path: str, new: Entry) -> None:
        target = self.path / path
        if new.mode == SUBMODULE:
            target.mkdir(parents=True, exist_ok=True)
            return
        if _is_real_folder(target):
            for folder, _, _ in os.walk(target, topdown=False):
                os.rmdir(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        _move(self._incoming / "files" / path, target)

    def stage(
        self, entries: Mapping[str, Entry | None], sparse: Iterable[str], new_blobs: Iterable[str]
    ) -> None:
        """Set these entries in home's index. The `sparse` paths stay off the disk.

        `new_blobs` are those among them that no commit holds.
        """
        env = self._scratch_index("index", entries, start=self._git_dir / "index")
        left_out = [path for path in sparse if entries.get(path)]
        hidden_edits.hide(self.path, left_out, env)
        git(self.path, "update-index", "-q", "--unmerged", "--refresh", env=env, allow=(1,))
        with self._repository.holding(new_blobs):
            os.replace(self._incoming / "index", self._git_dir / "index")


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _move(source: Path, target: Path) -> None:
    """Replace `target` in one step, even if `source` is on another disk."""
    try:
        os.replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        beside = target.with_name(f".{target.name}.looptk-new")
        beside.unlink(missing_ok=True)
        shutil.copy2(source, beside, follow_symlinks=False)
        os.replace(beside, target)
