"""Trunk at one commit: the configuration, the rows and the policy that are in force."""

import posixpath
from collections.abc import Collection, Iterable
from functools import cached_property

from looptk import schema
from looptk.config import FILE, Config
from looptk.errors import FileError
from looptk.git import commits
from looptk.git.changes import Entry
from looptk.git.objects import Objects
from looptk.project.home import HomeCheckout
from looptk.project.project import Project
from looptk.referee import excerpts, links
from looptk.referee.edited import as_text
from looptk.referee.links import Link, is_glob, path_matcher
from looptk.referee.patterns import Patterns
from looptk.referee.protection.policy import Policy
from looptk.referee.reading import source, tests
from looptk.referee.verify import Bar
from looptk.resources import OVERRIDES, render
from looptk.state.backlog import NO_ROWS, Backlog
from looptk.state.places import Places
from looptk.state.requirements import Requirement
from looptk.text import clip, one_line
from looptk.trunk import history

_MOST_TEST_FILES_QUOTED = 4
_MOST_TEST_SOURCE = 6000


class Trunk:
    def __init__(self, project: Project, commit: str | None = None) -> None:
        """With no `commit`, trunk as it is now."""
        self.name = project.trunk.name
        self.commit = commit or project.trunk.tip()
        self.places = project.places
        self.objects = project.repository.objects
        self._repository = project.repository
        self._configs = project.configs
        self._rows_cache = project.files.committed_rows
        self._stored = StoredFiles(project.home, project.places)
        self._checkouts_folder = project.checkouts_folder
        self._searches: dict[tuple[str, ...], list[str]] = {}

    def read(self, path: str) -> bytes | None:
        return self.objects.read(self.commit, path)

    def has(self, path: str) -> bool:
        return self.objects.entry(self.commit, path) is not None

    def read_state_file(self, path: str) -> bytes | None:
        return self._stored.read(path, self.objects.entry(self.commit, path))

    @cached_property
    def config(self) -> Config:
        return self._configs.committed(self.read(FILE))

    @cached_property
    def rows(self) -> Backlog:
        """Empty while the CSV is not committed."""
        return self._rows_cache.parse(self.read_state_file(self.places.requirements) or NO_ROWS)

    def link(self, row: Requirement) -> Link | None:
        """Return the row's tests; None if it names nothing that a configured runner can run."""
        return links.of(row, self.config.tests)

    def stages_for(self, row: Requirement) -> list[str]:
        """Return the stages that are on for a row, in no order."""
        return [*self.config.stages, *(["tests"] if row.wants_a_tester else [])]

    @cached_property
    def policy(self) -> Policy:
        policy = Policy(self.config, self.places, self.rows, self.read)
        policy.checkouts = (str(self._checkouts_folder),)
        return policy

    @cached_property
    def _open_links(self) -> dict[str, Link]:
        names = [*self.rows.open, *self.reverted]
        found = {name: self.link(self.rows[name]) for name in names}
        return {name: link for name, link in found.items() if link}

    def bar(self, closing: tuple[str, ...] = ()) -> Bar:
        """Return what a test run must show, once the rows in `closing` count as closed."""
        still_open = tuple(link for name, link in self._open_links.items() if name not in closing)
        return Bar(self.config, still_open)

    @cached_property
    def code(self) -> str:
        """The tree less the state files. Commits with the same one give the same test results."""
        return code_of(self.objects, self.places, self.commit)

    @cached_property
    def _history(self) -> history.History:
        return history.read(self._repository, self.commit)

    @cached_property
    def reverted(self) -> dict[str, str]:
        """The rows of which the last news is that a person reverted them, each with that revert."""
        found = {name: by for name, by in self._history.reverted.items() if name in self.rows}
        for name, landing in self._history.standing.items():
            if name in self.rows.open and name not in found and self._has_nothing_of(landing):
                found[name] = self.commit  # by a commit that does not say so
        return found

    def _has_nothing_of(self, commit: str) -> bool:
        changes = [
            each
            for parent in self.objects.parents(commit)[:1]
            for each in self.objects.changes(parent, commit)
            if each.path not in self.places
        ]
        return bool(changes) and all(
            self.objects.entry(self.commit, c.path) == c.old for c in changes
        )

    def has_the_landing_of(self, name: str) -> bool:
        return one_line(name) in self._history.landed

    def reverted_since(self, commit: str) -> Collection[str]:
        """Return the rows whose landing has been reverted after this commit."""
        return history.read(self._repository, self.commit, since=commit).reverted

    def has_lost_code_since(self, earlier: str) -> bool:
        """Return whether code has changed since an earlier trunk, by a rewrite or a revert."""
        if code_of(self.objects, self.places, earlier) == self.code:
            return False
        if not self.objects.contains(self.commit, earlier):
            return True
        return history.read(self._repository, self.commit, since=earlier).has_reverts

    def open_files_as_at(self, earlier: str) -> dict[str, Entry | None]:
        """Return the earlier version of each file that has changed, and that a coder may write."""
        changes = self.objects.changes(earlier, self.commit)
        return {each.path: each.old for each in changes if not self.policy.rule_for(each.path)}

    def line_of(self, *setting: str | int) -> int | None:
        """Return the line of a setting, such as `"tests", 0, "command"`, for a message."""
        try:
            document = schema.load_yaml(self.read(FILE) or b"", FILE)
        except FileError:  # a daemon goes on with the last good configuration
            return None
        return schema.line_of(document, *setting)

    def render(self, template: str, /, **values: object) -> str:
        """Fill in a template: the project's own version on trunk, if it has one."""
        overrides = {}
        for path, entry in self.objects.files(self.commit, OVERRIDES):
            if entry.is_file:
                name = path.removeprefix(f"{OVERRIDES}/")
                overrides[name] = self.objects.blob(entry.oid).decode(errors="replace")
        return render(template, overrides, **values)

    def test_files(self, link: Link) -> list[str]:
        """Return the files that a link names."""
        places = dict.fromkeys(place for suite in self.config.tests for place in link.places(suite))
        return [path for place in places for path in self._files_matching(place)]

    def linked_files(self, link: Link | None) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """Return each file that a link names, with the names that hold for it."""
        parts = (link.parts or (link,)) if link else ()
        return tuple((path, part.names) for part in parts for path in self.test_files(part))

    def fingerprints(self, path: str, names: tuple[str, ...]) -> list[int]:
        """Return marks that change with a file's linked tests, or with what they use in it."""
        text = as_text(self.read(path))
        file = source.read(path, text)
        pieces = tests.with_what_they_use(file, tests.named(file, names))
        if pieces:
            return [code.fingerprint for code in pieces]
        is_all_tests = text and self.policy.rule_for(path)
        return [hash(text)] if is_all_tests else []

    def is_placeholder(self, link: Link) -> bool:
        """Return whether no code at all could make the linked tests fail."""
        files = self.linked_files(link)
        for path, names in files:
            named = tests.named(source.read(path, as_text(self.read(path))), names)
            if not named or not all(map(tests.is_placeholder, named)):
                return False
        return bool(files)

    def requirement(self, row: Requirement) -> str:
        """Return all that a person has written of a row."""
        document = self.read(posixpath.normpath(row.file)) if row.file else None
        return "\n".join([row.text, row.target, row.notes, as_text(document)])

    def files_with(self, texts: Iterable[str]) -> list[str]:
        """Return the text files that hold any of these texts."""
        key = tuple(texts)
        if key not in self._searches:
            self._searches[key] = self._repository.files_with(self.commit, key)
        return self._searches[key]

    def _files_matching(self, place: str) -> list[str]:
        """Return the files that a path, a folder or a glob stands for."""
        entry = self.objects.entry(self.commit, place)
        if entry and entry.is_file:
            return [place]
        if entry:
            folder = place
        elif is_glob(place):
            before_the_wildcard = place.replace("?", "*").partition("*")[0]
            folder = posixpath.dirname(before_the_wildcard)
        else:
            return []
        matches = path_matcher(place)
        return [path for path, _ in self.objects.files(self.commit, folder) if matches(path)]

    def test_sources(self, link: Link) -> dict[str, str]:
        """Return excerpts of the linked tests by path, less those that are held out."""
        held_out = Patterns(self.config.holdout)
        visible = [path for path in self.test_files(link) if not held_out.match_file(path)]
        quoted = visible[:_MOST_TEST_FILES_QUOTED]
        sources = {}
        for path in quoted:
            whole = (self.read(path) or b"").decode(errors="replace")
            excerpt = excerpts.of(path, whole, link.names)
            if excerpt.strip():
                sources[path] = clip(excerpt, _MOST_TEST_SOURCE // len(quoted))
        return sources


def code_of(objects: Objects, places: Places, revision: str) -> str:
    """Return the tree of `revision` less the state files."""
    return objects.edit(revision, dict.fromkeys(places))


class StoredFiles:
    """Reads and writes the blobs that looptk edits, through the user's filter if they have one."""

    def __init__(self, home: HomeCheckout, places: Places) -> None:
        self._home = home
        self._places = places
        self._repository = home.trunk.repository

    @cached_property
    def _filtered(self) -> frozenset[str]:
        """The state files that git stores through a filter program, such as git-crypt."""
        return commits.filtered(self._home.path, list(self._places))

    def read(self, path: str, entry: Entry | None) -> bytes | None:
        if not entry or not entry.is_file:
            return None
        if path in self._filtered:
            return commits.smudged(self._home.path, self._repository.scratch, path, entry.oid)
        return self._repository.objects.blob(entry.oid)

    def write(self, path: str, content: bytes, like: Entry | None) -> Entry:
        """Store `content`, and return an entry with the mode of `like`."""
        written = self._repository.objects.write(content)
        mode = (like or written).mode
        if path in self._filtered:
            scratch = self._repository.scratch
            return Entry(mode, commits.cleaned(self._home.path, scratch, path, content))
        return Entry(mode, written.oid)
