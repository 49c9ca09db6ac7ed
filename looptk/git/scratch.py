"""The objects that looptk writes, and how they get into the person's repository.

A candidate has no ref for as long as its tests run, and `git prune` would delete it. So every new
object goes to a folder that git's housekeeping does not know. It is handed over only when a ref is
about to name it, in a pack with a `.keep` file: that is the one way that is safe from a `git gc`
which is running at that moment.
"""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from looptk.git.command import GitError, git, git_bytes

_KEPT_BY_US = b"looptk is about to point a ref into this pack\n"
_MOST_SMALL_PACKS = 10
_SMALL_PACK = 1 << 20


class Scratch:
    def __init__(self, common: Path) -> None:
        self.folder = common / "looptk" / "objects"
        self._common = common
        self._packs = common / "objects" / "pack"
        self._handed_over = self.folder / "handed-over"
        """Has an empty file for each pack of ours in the person's repository."""

    def made(self) -> Path:
        """Return the folder, made if it is not there."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder

    def reading(self) -> dict[str, str]:
        """Return the variables with which git also finds the objects here."""
        return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(self.made())}

    def writing(self, borrowed: Path | None = None) -> dict[str, str]:
        """Return the variables with which git writes here, and reads `borrowed` or the person's."""
        return {
            "GIT_OBJECT_DIRECTORY": str(self.made()),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(borrowed or self._common / "objects"),
        }

    def take(self, checkout: Path, tree: str, known: str) -> None:
        """Copy in what `tree` needs, beyond the commit `known`, from a checkout's own store."""
        own = checkout / ".git"
        if any((own / "objects").glob("??/*")) or any((own / "objects").glob("pack/*")):
            command = ("pack-objects", "--revs", "--local", "--stdout", "--window=0", "--quiet")
            wanted = _lines([tree, f"^{known}^{{tree}}"])
            self.unpack(git_bytes(checkout, *command, stdin=wanted, env=self.reading()))
        _copy_missing(own / "lfs" / "objects", self._common / "lfs" / "objects")

    def unpack(self, pack: bytes) -> None:
        """Store each object of a pack that is not thin, even one that the person has as garbage."""
        env = {"GIT_OBJECT_DIRECTORY": str(self.made())}
        self._git("unpack-objects", "-q", stdin=pack, env=env)

    def unreferenced(self, commits: Sequence[str]) -> list[str]:
        """Return the objects of these commits that no branch, and no ref of looptk's, holds."""
        if not commits:
            return []
        wanted = ("--objects", "--no-object-names", "--ignore-missing", *commits)
        held = ("--not", "--branches", "--glob=refs/looptk/")
        return self._git("rev-list", *wanted, *held, env=self.reading()).split()

    @contextlib.contextmanager
    def handed_over(self, oids: Sequence[str]) -> Iterator[None]:
        """Put these objects in the person's repository. The block must make them reachable."""
        with self._kept_pack(_lines(oids)):
            yield
        with contextlib.suppress(GitError, OSError):  # as when a `git gc` has just done it
            self._merge_small_packs()

    @contextlib.contextmanager
    def _kept_pack(self, wanted: bytes, *options: str) -> Iterator[str]:
        """Add a pack to the person's repository, keep it for the block, and yield its name."""
        with tempfile.TemporaryDirectory(dir=self.made(), prefix="outgoing-") as outgoing:
            command = ("pack-objects", "--quiet", *options, f"{outgoing}/pack")
            name = "pack-" + self._git(*command, stdin=wanted, env=self.writing())
            keep = self._packs / f"{name}.keep"
            self._packs.mkdir(exist_ok=True)
            self._handed_over.mkdir(exist_ok=True)
            (self._handed_over / name).touch()
            keep.write_bytes(_KEPT_BY_US)
            try:
                for suffix in (".pack", ".idx"):  # git looks for the index, so that comes last
                    shutil.move(f"{outgoing}/{name}{suffix}", self._packs / f"{name}{suffix}")
                yield name
            finally:
                keep.unlink(missing_ok=True)

    def _merge_small_packs(self) -> None:
        """Make one pack of ours out of many, since fifty would set off the person's `git gc`."""
        names = [note.name for note in self._handed_over.iterdir()]
        if len(names) <= _MOST_SMALL_PACKS:
            return
        small = [name for name in names if self._may_be_merged(name)]
        if len(small) > 1:
            wanted = _lines([f"{name}.pack" for name in small])
            with self._kept_pack(wanted, "--stdin-packs") as merged:
                for name in set(small) - {merged}:
                    for suffix in (".idx", ".pack"):
                        (self._packs / f"{name}{suffix}").unlink(missing_ok=True)
        for name in names:
            (self._handed_over / name).unlink(missing_ok=True)

    def _may_be_merged(self, name: str) -> bool:
        pack = self._packs / f"{name}.pack"
        if not pack.exists() or pack.with_suffix(".keep").exists():
            return False
        index_of_packs = self._packs / "multi-pack-index"
        if index_of_packs.exists() and index_of_packs.stat().st_mtime >= pack.stat().st_mtime:
            return False
        return pack.stat().st_size < _SMALL_PACK

    def sweep(self, seconds: float) -> None:
        """Delete what is older than this: objects, and `.keep` files that a kill has left."""
        limit = time.time() - seconds
        objects = [*self.folder.glob("??/*"), *self.folder.glob("pack/*")]
        for file in [*objects, *self.folder.glob("outgoing-*/*")]:
            with contextlib.suppress(FileNotFoundError):
                if file.stat().st_mtime < limit:
                    file.unlink()
        for keep in self._packs.glob("*.keep"):
            with contextlib.suppress(FileNotFoundError):
                if keep.read_bytes() == _KEPT_BY_US and keep.stat().st_mtime < limit:
                    keep.unlink()

    def _git(self, *arguments: str, env: dict[str, str], stdin: bytes = b"") -> str:
        return git(self._common, f"--git-dir={self._common}", *arguments, stdin=stdin, env=env)


def _lines(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _quoted(folder: Path) -> str:
    """Spell a folder for a list in which a colon would part it from the next."""
    escaped = str(folder).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _copy_missing(source: Path, target: Path) -> None:
    """Copy the files of one LFS store that another lacks."""
    for file in source.glob("??/??/*"):
        copy = target / file.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            whole = copy.with_name(f"{copy.name}.{os.urandom(4).hex()}")
            shutil.copyfile(file, whole)
            whole.replace(copy)
