"""Brings the home checkout's index and files along when trunk moves, without disturbing a person's work.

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
from looptk.git.changes import SUBMODULE, Change, Entry, unstaged
from looptk.git.command import git, joined, split
from looptk.git.repository import git_dir

_OUR_LOCK = b"looptk is moving trunk. If it was killed, any looptk command finishes the move and removes this.\n"
_LOCK_PATIENCE = 10


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._git_dir = git_dir(path)
        self._lock = self._git_dir / "index.lock"
        self._scratch = self._git_dir / "looptk-incoming"

    @property
    def locked_by_us(self) -> bool:
        with contextlib.suppress(FileNotFoundError), self._lock.open("rb") as file:
            return file.read(len(_OUR_LOCK)) == _OUR_LOCK
        return False

    def lock(self) -> None:
        """Take git's own index lock, or take it over from a looptk that died holding it."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        if self.locked_by_us:
            return None
        (self._scratch / "lock").write_bytes(_OUR_LOCK)
        deadline = time.monotonic() + _LOCK_PATIENCE
        while True:
            try:
                return os.link(self._scratch / "lock", self._lock)
            except FileExistsError:
                if time.monotonic() > deadline:
                    raise HomeNotReady(
                        f"another git command holds {self._lock}. Let it finish, or delete that file if none is running."
                    ) from None
                time.sleep(0.02)

    def unlock(self) -> None:
        if self.locked_by_us:
            self._lock.unlink()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def staged(self, paths: Collection[str]) -> tuple[dict[str, Entry], set[str]]:
        """The index's entries for these paths, and those of them that a sparse checkout leaves out."""
        entries, sparse = {}, set()
        narrowed = paths if len(paths) < 200 else ()
        for line in split(git(self.path, "ls-files", "--stage", "-t", "-z", "--", *narrowed)):
            facts, _, path = line.partition("\t")
            tag, mode, oid, stage = facts.split()
            if stage != "0" and path in paths:
                raise HomeNotReady(
                    f"{path} has an unresolved conflict in {self.path}. Resolve it first."
                )
            entries[path] = Entry(int(mode, 8), oid)
            if tag == "S" and not os.path.lexists(self.path / path):
                sparse.add(path)
        return entries, sparse

    def in_the_way(
        self, changes: list[Change], staged: Mapping[str, Entry], untouched: set[str]
    ) -> list[str]:
        """Paths where the changes would overwrite something that a person has not committed, ignored or not."""
        blocked = {
            change.path
            for change in changes
            if staged.get(change.path) not in (change.old, change.new)
        }
        doubtful = {change.path: change.new for change in changes if change.path not in untouched}
        blocked |= doubtful.keys() - self._matching(doubtful)
        return sorted(blocked)

    def untouched(self, changes: list[Change]) -> set[str]:
        """Paths whose working file is as it was before the change."""
        same = self._matching({change.path: change.old for change in changes if change.old})
        leaving = {change.path for change in changes if not change.new} & same
        return same | {
            change.path
            for change in changes
            if not change.old and self._vacant(change.path, leaving)
        }

    def _vacant(self, path: str, leaving: set[str]) -> bool:
        target = self.path / path
        if target.is_dir() and not target.is_symlink():
            occupants = [
                found for found in target.rglob("*") if found.is_symlink() or not found.is_dir()
            ]
        else:
            above = [self.path / parent for parent in Path(path).parents[:-1]]
            occupants = [parent for parent in above if parent.is_symlink() or parent.is_file()]
            occupants = occupants[-1:] or ([target] if os.path.lexists(target) else [])
        return all(found.relative_to(self.path).as_posix() in leaving for found in occupants)

    def _matching(self, entries: Mapping[str, Entry | None]) -> set[str]:
        """Paths whose working file has this content. An index of our own defeats assume-unchanged and stale stats."""
        same = {
            path
            for path, entry in entries.items()
            if not entry and not os.path.lexists(self.path / path)
        }
        if wanted := {path: entry for path, entry in entries.items() if entry}:
            same |= wanted.keys() - unstaged(self.path, self._index("probe", wanted))
        return same

    def _index(
        self, name: str, entries: Mapping[str, Entry | None], start: Path | None = None
    ) -> dict[str, str]:
        file = self._scratch / name
        file.unlink(missing_ok=True)
        if start and start.exists():
            shutil.copy2(
                start, file
            )  # git reads the file's own time to tell which stats it may trust
        env = {"GIT_INDEX_FILE": str(file)}
        lines = (
            f"{entry.mode:o} {entry.oid}\t{path}" if entry else f"0 {'0' * 40}\t{path}"
            for path, entry in sorted(entries.items(), key=lambda item: item[1] is not None)
        )
        git(self.path, "update-index", "-z", "--index-info", stdin=joined(lines), env=env)
        return env

    def unpack(self, changes: list[Change]) -> None:
        """Write the new files, through the user's filters, to a folder from which `place` only has to rename them."""
        if entries := {change.path: change.new for change in changes if change.new}:
            git(
                self.path,
                "checkout-index",
                "--all",
                f"--prefix={self._scratch}/files/",
                env=self._index("new", entries),
            )

    def place(self, changes: Iterable[Change]) -> None:
        for change in sorted(changes, key=lambda change: change.new is not None):
            target = self.path / change.path
            if change.new and change.new.mode == SUBMODULE:
                target.mkdir(parents=True, exist_ok=True)
            elif change.new:
                if target.is_dir() and not target.is_symlink():
                    for folder, _, _ in os.walk(target, topdown=False):
                        os.rmdir(folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                _move(self._scratch / "files" / change.path, target)
            else:
                if change.old and change.old.mode != SUBMODULE:
                    target.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    os.removedirs(target if target.is_dir() else target.parent)

    def stage(self, entries: Mapping[str, Entry | None], sparse: Iterable[str]) -> None:
        env = self._index("index", entries, start=self._git_dir / "index")
        if left_out := [path for path in sparse if entries.get(path)]:
            git(
                self.path,
                "update-index",
                "-z",
                "--skip-worktree",
                "--stdin",
                stdin=joined(left_out),
                env=env,
            )
        git(self.path, "update-index", "-q", "--unmerged", "--refresh", env=env, allow=(1,))
        os.replace(self._scratch / "index", self._git_dir / "index")


def _move(source: Path, target: Path) -> None:
    try:
        os.replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        beside = target.with_name(f".{target.name}.looptk-new")
        beside.unlink(missing_ok=True)
        shutil.copy2(source, beside, follow_symlinks=False)
        os.replace(beside, target)
