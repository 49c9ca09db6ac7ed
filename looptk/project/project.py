"""A repository as looptk sees it: trunk, the home checkout, the settings and the three files."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from looptk import config as configuration
from looptk.config import Config
from looptk.errors import FileError, HomeNotReady, LooptkError
from looptk.git.repository import HEADS, Repository, Worktree, git_dir, pattern_for
from looptk.project import settings
from looptk.state import files, places, pointer
from looptk.state.backlog import Backlog
from looptk.state.claims import Markers
from looptk.state.pointer import Pointer
from looptk.text import did_you_mean, digest

if TYPE_CHECKING:
    from filelock import BaseFileLock

BRANCHES = "loop/"
REFS = "refs/looptk/"
PENDING = f"{REFS}landing"
CHORE = "_"
"""Starts a chore's key. No slug starts with it, so it cannot be a row's."""
_USUAL_TRUNKS = ("main", "master", "trunk")


class Project:
    def __init__(
        self,
        folder: Path,
        warn: Callable[[str], None],
        recover: Callable[["Project"], None],
        trunk: str | None = None,
        earlier: "Project | None" = None,
    ) -> None:
        self._recover = recover
        self.repository = Repository.around(folder)
        self.runtime = self.repository.common / "looptk"
        self._warn = warn
        self._warned: set[str] = (
            earlier._warned if earlier and len(earlier._warned) < 1000 else set()
        )
        self._last_good: Config | None = earlier._last_good if earlier else None
        self.last_move: tuple[str, str] | None = None
        """From where and to where this process last moved trunk."""
        self._backlogs: dict[str, tuple[bytes, Backlog]] = {}
        self.worktrees = self.repository.worktrees()
        """As they were when the command started."""
        self.trunk = trunk or self._find_trunk()
        self._home = next(
            (tree for tree in self.worktrees if tree.branch == self.trunk and tree.present), None
        )
        if not (self._home.is_born if self._home else self.repository.resolve(self.trunk_ref)):
            raise LooptkError(self._why_no_trunk())
        self.settings = self.configured(self.read(configuration.FILE), live=True)
        """Home's own copy, which says where things are. What decides a verdict comes from `config`."""
        self.places = places.find(self.settings.files, self._exists, self.read)
        if self._home:
            # Splices must reach the file that git tracks, not a link to it.
            real = (
                os.path.relpath((self._home.path / path).resolve(), self._home.path.resolve())
                for path in self.places
            )
            self.places = places.Places(*real)

    def reopened(self) -> "Project":
        """The project as it is now, for a process that stays. While the settings are broken, the last good ones hold."""
        self._last_good = self.config()
        return Project(self.worktrees[0].path, self._warn, self._recover, earlier=self)

    def configured(
        self, data: bytes | None, name: str = configuration.FILE, live: bool = False
    ) -> Config:
        try:
            return (
                settings.load(data, name, self.runtime) if live else configuration.parse(data, name)
            )
        except FileError as error:
            if not self._last_good:
                raise
            self.warn(f"{error} Meanwhile the last good configuration stays in force.")
            return self._last_good

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._warn(text)

    def _find_trunk(self) -> str:
        people = [tree for tree in self.worktrees if tree.present and not self.is_looptks(tree)]
        for tree in people:
            data = files.read(tree.path / configuration.FILE)
            if data and b"trunk" in data:
                name = (
                    configuration.FILE
                    if tree.path == self.repository.here
                    else str(tree.path / configuration.FILE)
                )
                if trunk := self.configured(data, name, live=True).trunk:
                    return trunk
        first = people[0].branch if people else None
        if first == _USUAL_TRUNKS[0]:
            return first
        branches = self.repository.refs(*(HEADS + name for name in _USUAL_TRUNKS))
        usual = [name for name in _USUAL_TRUNKS if HEADS + name in branches]
        return first if first and (first in usual or not usual) else (usual or _USUAL_TRUNKS)[0]

    def is_looptks(self, tree: Worktree) -> bool:
        linked = git_dir(tree.path) != self.repository.common
        return linked and (not tree.branch or tree.branch.startswith(BRANCHES))

    def _why_no_trunk(self) -> str:
        branches = [ref.removeprefix(HEADS) for ref in self.repository.refs(HEADS)]
        if not branches:
            return "This repository has no commits yet. Commit your project first: git add -A && git commit"
        hint = did_you_mean(self.trunk, branches)
        return f"There is no branch {self.trunk} to use as trunk.{hint} Name one as `trunk:` in {configuration.FILE}."

    @property
    def trunk_ref(self) -> str:
        return HEADS + self.trunk

    @property
    def has_home(self) -> bool:
        return self._home is not None

    @property
    def home(self) -> Path:
        """The worktree that has trunk checked out."""
        if not self._home:
            raise HomeNotReady(self._why_no_home())
        return self._home.path

    def _why_no_home(self) -> str:
        main = self._home or next(
            (tree for tree in self.repository.worktrees() if tree.present), None
        )
        if main and main.under_way:
            return f"{main.path} is in the middle of {main.under_way}. Finish or abort it first."
        where = (
            f" ({main.path} is on {main.branch or 'a detached HEAD'})"
            if main and not self._home
            else ""
        )
        return (
            f"Trunk, {self.trunk}, is not checked out{where}. Run: git switch {self.trunk}. "
            "Or give looptk a trunk of its own: looptk init --trunk NAME"
        )

    def require_home(self) -> Path:
        """Home, as long as it is still on trunk and not in the middle of anything."""
        head = files.read(git_dir(self.home) / "HEAD") or b""
        on_trunk = head.strip() in (
            os.fsencode(f"ref: {self.trunk_ref}"),
            b"ref: refs/heads/.invalid",
        )  # or reftable
        if not on_trunk or (self._home and self._home.under_way):
            raise HomeNotReady(self._why_no_home())
        return self.home

    def read(self, path: str) -> bytes | None:
        """The live copy of a file: home's, or with no home, trunk's."""
        return (
            files.read(self.home / path)
            if self._home
            else self.repository.read(self.trunk_ref, path)
        )

    def _exists(self, path: str) -> bool:
        return (self.home / path).exists() if self._home else self.read(path) is not None

    def backlog(self) -> Backlog:
        data = self.read(self.places.requirements)
        if data is None:
            usual = self.places.requirements == places.REQUIREMENTS[0]
            where = ", ".join(places.REQUIREMENTS) if usual else self.places.requirements
            raise LooptkError(
                f"There is no requirements file (looked for {where}). To make one, run: looptk init"
            )
        return self.parsed("live", data)

    def parsed(self, version: str, data: bytes) -> Backlog:
        """Parse the CSV, unless this version of it is as it was last time."""
        known = self._backlogs.get(version)
        if not known or known[0] != data:
            known = self._backlogs[version] = (data, Backlog(data, self.places.requirements))
        return known[1]

    def pointer(self) -> Pointer:
        return pointer.read(self.read(self.places.next), self.places.next)

    @cached_property
    def markers(self) -> Markers:
        home, rtmx = (self._home or self.worktrees[0]).path, self.settings.rtmx
        if rtmx.transport == "files":
            return Markers(home, self.places.requirements)
        from looptk.state.rtmx import ServedMarkers

        return ServedMarkers(home, self.places.requirements, rtmx.command, self.warn)

    @cached_property
    def folder(self) -> Path:
        """Where looptk's checkouts go: outside the project, so that its test discovery and editors never meet them."""
        main = self.worktrees[0].path
        if self.settings.worktrees:
            return (main / Path(self.settings.worktrees).expanduser()).resolve()
        if os.access(main.parent, os.W_OK):
            return main.with_name(f"{main.name}.looptk")
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        return (data / "looptk" / f"{main.name}-{digest(str(main))[:8]}").resolve()

    @cached_property
    def _lock(self) -> "BaseFileLock":
        return files.file_lock(self.runtime / "state.lock")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the one lock under which state changes. No test or agent ever runs under it."""
        with files.holding(self._lock):
            yield

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, with home fit to write to and any landing that was cut short finished."""
        outermost = not self._lock.is_locked
        self.require_home()
        with self.locked():
            if outermost:
                self.require_home()
                claims = self.markers.folder.relative_to(self.home).as_posix()
                self.repository.exclude(f"{pattern_for(claims)}/", f".*{files.TEMPORARY}")
                if (git_dir(self.home) / "index.lock").exists() or self._landing_pending():
                    self._recover(self)
            yield

    def _landing_pending(self) -> bool:
        # Starting git would be the largest cost under the lock, so it is asked only if the ref could exist.
        common = self.repository.common
        stored = (common / PENDING).exists() or (common / "reftable").exists()
        with contextlib.suppress(FileNotFoundError):
            stored = stored or PENDING.encode() in (common / "packed-refs").read_bytes()
        return stored and bool(self.repository.resolve(PENDING))

    def settle(self) -> None:
        """Before a read: wait for a landing under way, or finish one that was cut short."""
        signs = (
            (git_dir(self.home) / "looptk-incoming", self.repository.common / PENDING)
            if self._home
            else ()
        )
        if any(sign.exists() for sign in signs):
            with contextlib.suppress(HomeNotReady), self.writing():
                pass

    def config(self) -> Config:
        """The configuration in force: trunk's, so that no uncommitted edit sways a gate."""
        return self.configured(self.repository.objects.read(self.tip(), configuration.FILE))

    def tip(self) -> str:
        tip = self.repository.objects.ref(self.trunk_ref)
        if not tip:
            raise HomeNotReady(self._why_no_trunk())
        return tip
