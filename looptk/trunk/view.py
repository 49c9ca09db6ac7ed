"""Trunk at one commit: the configuration, the rows and the policy that are in force."""

import posixpath
from functools import cached_property

from looptk import config as configuration
from looptk.config import Config
from looptk.errors import LooptkError
from looptk.git import commits
from looptk.git.changes import Entry
from looptk.project.project import Project
from looptk.referee import excerpts, links
from looptk.referee.links import Link, is_glob, path_matcher
from looptk.referee.patterns import Patterns
from looptk.referee.policy import Policy
from looptk.referee.verify import Bar
from looptk.resources import OVERRIDES, render
from looptk.state.backlog import Backlog
from looptk.state.requirements import Requirement
from looptk.text import clip


class Stored:
    """Reads and writes the files that looptk splices, through the user's filter if one has been set for them."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._objects = project.repository.objects

    @cached_property
    def _filtered(self) -> frozenset[str]:
        project = self._project
        folders = {
            "",
            *(path.rpartition("/")[0] for path in project.places),
            *(p.partition("/")[0] for p in project.places),
        }
        sources = (
            [project.home / folder / ".gitattributes" for folder in folders]
            if project.has_home
            else []
        )
        if project.has_home and any(
            source.exists() for source in [*sources, project.repository.common / "info/attributes"]
        ):
            return commits.filtered(project.home, list(project.places))
        return frozenset()

    def read(self, path: str, entry: Entry | None) -> bytes | None:
        if not entry or not entry.is_file:
            return None
        if path in self._filtered:
            return commits.smudged(self._project.home, path, entry.oid)
        return self._objects.blob(entry.oid)

    def write(self, path: str, content: bytes, like: Entry | None) -> Entry:
        written = self._objects.write(content)
        oid = (
            commits.cleaned(self._project.home, path, content)
            if path in self._filtered
            else written.oid
        )
        return Entry((like or written).mode, oid)


class Trunk:
    def __init__(self, project: Project, commit: str | None = None) -> None:
        self.project = project
        self.commit = commit or project.tip()
        self.objects = project.repository.objects

    def read(self, path: str) -> bytes | None:
        return self.objects.read(self.commit, path)

    def state(self, path: str) -> bytes | None:
        return Stored(self.project).read(path, self.objects.entry(self.commit, path))

    @cached_property
    def config(self) -> Config:
        return self.project.configured(self.read(configuration.FILE))

    @cached_property
    def rows(self) -> Backlog:
        """Empty while the CSV is not committed."""
        return self.project.parsed(
            "trunk", self.state(self.project.places.requirements) or b"req_id,requirement_text"
        )

    def row(self, name: str) -> Requirement:
        if name not in self.rows:
            self.project.backlog()[name]
            path = self.project.places.requirements
            raise LooptkError(
                f"{name} is not committed on {self.project.trunk}. Commit {path}, with the row's test."
            )
        return self.rows[name]

    def link(self, row: Requirement) -> Link | None:
        return links.of(row, self.config.tests)

    @cached_property
    def policy(self) -> Policy:
        policy = Policy(self.config, self.project.places, self.rows, self.read)
        policy.checkouts = (str(self.project.folder),)
        return policy

    @cached_property
    def _open_links(self) -> dict[str, Link]:
        return {name: link for name in self.rows.open if (link := self.link(self.rows[name]))}

    def bar(self, closing: tuple[str, ...] = ()) -> Bar:
        return Bar(
            self.config,
            tuple(link for name, link in self._open_links.items() if name not in closing),
        )

    @cached_property
    def code(self) -> str:
        """The tree less the state files. Two commits with the same one give the same test results."""
        return code_of(self.project, self.commit)

    def line_of(self, section: str, key: str) -> int | None:
        """Where a setting is in the configuration, for a message."""
        lines = (self.read(configuration.FILE) or b"").decode(errors="replace").splitlines()
        start = next(
            (n for n, line in enumerate(lines) if line.strip(" {\"'").startswith(section)), None
        )
        return (
            None
            if start is None
            else next((n for n in range(start, len(lines)) if key in lines[n]), start) + 1
        )

    def render(self, template: str, /, **values: object) -> str:
        own = self.objects.files(self.commit, OVERRIDES)
        overrides = {
            path.removeprefix(f"{OVERRIDES}/"): self.objects.blob(entry.oid).decode(
                errors="replace"
            )
            for path, entry in own
            if entry.is_file
        }
        return render(template, overrides, **values)


def code_of(project: Project, revision: str) -> str:
    return project.repository.objects.edit(revision, dict.fromkeys(project.places))


def test_files(trunk: Trunk, link: Link) -> list[str]:
    """The files on trunk that a link names."""
    found = []
    for place in dict.fromkeys(
        place for suite in trunk.config.tests for place in link.places(suite)
    ):
        if (entry := trunk.objects.entry(trunk.commit, place)) and entry.is_file:
            found.append(place)
        elif entry or is_glob(place):
            folder = (
                place if entry else posixpath.dirname(place.replace("?", "*").partition("*")[0])
            )
            found += [
                path
                for path, _ in trunk.objects.files(trunk.commit, folder)
                if path_matcher(place)(path)
            ]
    return found


def test_sources(trunk: Trunk, link: Link) -> dict[str, str]:
    held_out = Patterns(trunk.config.holdout)
    files = [path for path in test_files(trunk, link) if not held_out.match_file(path)][:4]
    sources = {
        path: excerpts.of(path, (trunk.read(path) or b"").decode(errors="replace"), link.names)
        for path in files
    }
    return {
        path: clip(source, 6000 // len(files)) for path, source in sources.items() if source.strip()
    }
