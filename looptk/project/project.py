"""Opens one clone: finds its trunk, its home, its settings and its three files."""

import contextlib
import json
import logging
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from looptk import config, log, schema
from looptk.config import FILE, Config
from looptk.errors import FileError, LooptkError
from looptk.git.repository import Repository
from looptk.project import trunk_branch
from looptk.project.home import HomeCheckout
from looptk.project.state_files import StateFiles
from looptk.project.state_lock import StateLock
from looptk.project.trunk_branch import TrunkBranch
from looptk.state import places
from looptk.state.claims import MarkerFiles, Markers
from looptk.text import digest

if TYPE_CHECKING:
    from looptk.git.lending import Lender
    from looptk.project.secrets import Secrets

Warn = Callable[[str], None]

_MOST_REMEMBERED_WARNINGS = 1000
_logger = logging.getLogger(__name__)


class Project:
    """The parts of one clone. A function that needs only one or two of them takes those."""

    def __init__(
        self,
        folder: Path,
        warn: Warn,
        recover: Callable[["Project"], None],
        trunk: str | None = None,
        last_good: Config | None = None,
    ) -> None:
        """`recover` finishes a move of trunk that was cut short. `trunk` overrides the setting."""
        self._recover = recover
        self._served_markers: dict[Path, Markers] = {}
        self.warn = warn if isinstance(warn, _WarnOnce) else _WarnOnce(warn)
        self.repository = Repository.around(folder)
        self.runtime = self.repository.common / "looptk"
        """The folder for locks, logs and caches. Deleting it loses no decision."""
        log.write_to(self.runtime)
        self.configs = ConfigLoader(self.runtime / "settings.json", self.warn, last_good)
        self.worktrees = self.repository.worktrees()
        """As they were when the command started, the main one first."""

        if not trunk:
            trunk = trunk_branch.find_name(self.repository, self.worktrees, self.configs.working)
        self.trunk = TrunkBranch(self.repository, trunk)
        self.home = HomeCheckout(self.trunk, self.worktrees)
        self._require_commits()

        self.working_config = self.configs.working(self.home.read(FILE))
        """Home's own copy, which says where things are. It never decides a verdict."""
        found = places.find(self.working_config.files, self.home.has, self.home.read)
        self.places = places.Places(*map(self.home.real_path, found))
        self.files = StateFiles(self.places, self.home.read)
        self.lock = StateLock(
            self.runtime / "state.lock", self.home, self.places.requirements, lambda: recover(self)
        )

    def _require_commits(self) -> None:
        worktree = self.home.worktree
        has_commits = worktree.is_born if worktree else self.repository.resolve(self.trunk.ref)
        if not has_commits:
            raise LooptkError(self.trunk.why_missing())

    @property
    def main_worktree(self) -> Path:
        return self.worktrees[0].path

    def reopened(self) -> "Project":
        """Return the project as it is now. While its settings are broken, today's stay in force."""
        return Project(self.main_worktree, self.warn, self._recover, last_good=self.trunk_config())

    def trunk_config(self) -> Config:
        """Return the configuration in force: trunk's, so that no uncommitted edit sways a gate."""
        return self.configs.committed(self.repository.objects.read(self.trunk.tip(), FILE))

    @property
    def markers(self) -> Markers:
        """The claim files that looptk shares with rtmx."""
        root = self.home.path
        if self.working_config.rtmx.transport == "files" or not self.home.exists:
            return Markers(root, self.places.requirements)
        if root not in self._served_markers:
            from looptk.state.rtmx import ServedMarkers

            command = self.working_config.rtmx.command
            served = ServedMarkers(root, self.places.requirements, command, self.warn)
            self._served_markers[root] = served
        return self._served_markers[root]

    @property
    def marker_copies(self) -> MarkerFiles:
        """looptk's own claims once more, where no `git clean` or switch of branch reaches them."""
        return MarkerFiles(self.repository.common / "looptk-claims")

    def lender(self) -> "Lender":
        from looptk.git.lending import Lender  # late, like `secrets`: `next` needs neither

        return Lender(self.repository, self.trunk.name, self.home.path)

    @cached_property
    def secrets(self) -> "Secrets":
        from looptk.project.secrets import Secrets

        return Secrets(self.home, self.trunk_config, self.places)

    @cached_property
    def checkouts_folder(self) -> Path:
        """Where looptk's checkouts go: outside the project, so its tools never meet them."""
        main = self.main_worktree
        if self.working_config.worktrees:
            return (main / Path(self.working_config.worktrees).expanduser()).resolve()
        if os.access(main.parent, os.W_OK):
            return main.with_name(f"{main.name}.looptk")
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        return (data / "looptk" / f"{main.name}-{digest(str(main))[:8]}").resolve()


class _WarnOnce:
    """Passes each warning on the first time that it is given."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self._given: set[str] = set()

    def __call__(self, text: str) -> None:
        if text in self._given:
            return
        if len(self._given) >= _MOST_REMEMBERED_WARNINGS:  # a daemon must not grow for ever
            self._given.clear()
        self._given.add(text)
        _logger.warning("warning: %s", text)
        self._warn(text)


class ConfigLoader:
    """Parses `.looptk.yaml`. With a `last_good` configuration, a mistake is only a warning."""

    def __init__(self, cache: Path, warn: Warn, last_good: Config | None) -> None:
        self._cache = cache
        self._warn = warn
        self._last_good = last_good

    def committed(self, data: bytes | None) -> Config:
        """Parse a version from trunk. It decides verdicts, so it never comes from the cache."""
        try:
            return config.parse(data)
        except FileError as error:
            return self._fall_back(error)

    def working(self, data: bytes | None, name: str = FILE) -> Config:
        """Parse a working copy. It is cached as JSON: importing YAML is a quarter of `next`."""
        if not data:
            return Config()
        cached = self._read_cache(data, name)
        if cached:
            return cached
        try:
            parsed = config.parse(data, name)
        except FileError as error:
            return self._fall_back(error)
        self._write_cache(data, name)
        return parsed

    def _fall_back(self, error: FileError) -> Config:
        if not self._last_good:
            raise error
        self._warn(f"{error} Meanwhile the last good configuration stays in force.")
        return self._last_good

    def _read_cache(self, data: bytes, name: str) -> Config | None:
        with contextlib.suppress(OSError, ValueError, TypeError, FileError):
            source, document = json.loads(self._cache.read_bytes())
            if source == data.decode("latin-1"):
                return schema.convert(Config, document, name)
        return None

    def _write_cache(self, data: bytes, name: str) -> None:
        # The settings may hold an agent's key, so the file is private. A torn one fails to parse.
        with contextlib.suppress(OSError, ValueError, TypeError):
            content = json.dumps([data.decode("latin-1"), schema.load_yaml(data, name)])
            self._cache.parent.mkdir(exist_ok=True)
            self._cache.touch(mode=0o600)
            self._cache.write_text(content)
