"""The tree of a pull request: the target, the task's change, and the tests and helpers for it.

All else that trunk has is the person's, and stays unpublished.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from looptk.config import FILE
from looptk.git.changes import Entry
from looptk.referee.protection.policy import CONFIGURATION, SETTINGS, STATE, TESTS
from looptk.referee.reading import excision, hunks, imported, mentions, source, tests
from looptk.referee.reading.code import Code
from looptk.referee.reading.source import Definition, Source
from looptk.task.task import Task
from looptk.trunk.view import Trunk

Files = Mapping[str, Entry | None]

_MOST_ROUNDS = 20
_LOOPTKS_OWN = (".looptk/", ".rtmx/")
_ROOTS = {"", "src", "lib", "test", "tests"}
"""Folders that an import need not name."""
_USED_UNNAMED = r"__\w+__|pytest\w*|collect_ignore\w*|init|main|TestMain"


def tree_for(task: Task, trunk: Trunk, target: Trunk, code: Files) -> str:
    """Return the target with a task's work. `code` is what that work changes on trunk."""
    return _Composition(task, trunk, target, code).tree()


class _Composition:
    def __init__(self, task: Task, trunk: Trunk, target: Trunk, code: Files) -> None:
        self._task = task
        self._objects = task.objects
        self._trunk = trunk
        self._target = target
        self._view = task.view(trunk)
        self._whole = self._objects.edit(trunk.commit, code)
        self._changed = [path for path in code if self._may_go(path)]
        self._linked = self._view.linked_files(task.link(self._view))

    def tree(self) -> str:
        """A file may need more of another, so this goes round until nothing is added."""
        testing = {path for path, _ in self._linked} | set(
            filter(self._is_for_tests, self._changed)
        )
        paths = {*testing, *self._changed}
        files: dict[str, Entry | None] = {}
        for _ in range(_MOST_ROUNDS):
            words = {path: self._source(path, entry).root.words for path, entry in files.items()}
            narrowed = {}
            for path in paths:
                elsewhere = {word for other in words if other != path for word in words[other]}
                narrowed[path] = self._narrowed(path, elsewhere)
            if narrowed == files:
                break
            files = narrowed
            testing |= {each for path in testing for each in self._needed_by(path, files[path])}
            paths |= testing | {each for path in paths for each in self._packages_of(path)}
        return self._objects.edit(self._target.commit, files)

    def _may_go(self, path: str) -> bool:
        is_looptks = path == FILE or path in self._trunk.places or path.startswith(_LOOPTKS_OWN)
        if is_looptks or self._view.policy.rule_for(path) in (STATE, CONFIGURATION):
            return False
        is_a_brief = path in (self._task.row(self._view).file, self._task.spec_path)
        return not is_a_brief or self._target.has(path)

    def _is_for_tests(self, path: str) -> bool:
        is_a_conftest = posixpath.basename(path) == "conftest.py"
        return is_a_conftest or self._view.policy.rule_for(path) is TESTS

    def _text(self, entry: Entry | None) -> str:
        """A file that is large or is not UTF-8 has none here, and so is never cut."""
        if not entry or not entry.is_file or self._objects.size(entry.oid) > source.LARGEST:
            return ""
        data = self._objects.blob(entry.oid)
        text = data.decode(errors="replace")
        return text if text.encode() == data else ""

    def _source(self, path: str, entry: Entry | None) -> Source:
        return source.read(path, self._text(entry))

    def _narrowed(self, path: str, wanted: set[str]) -> Entry | None:
        """Return as much of a file as the task needs. The other files use the words `wanted`."""
        entry, on_trunk, on_target = (
            self._objects.entry(revision, path)
            for revision in (self._whole, self._trunk.commit, self._target.commit)
        )
        text = self._text(entry)
        if not entry or not text or on_trunk == on_target:
            return entry
        earlier = self._source(path, on_trunk)
        published = self._source(path, on_target)
        file = source.read(path, text)
        linked = [tests.named(file, names) for each, names in self._linked if each == path]
        if not all(linked):  # such as tests that a macro makes
            return entry
        chosen = [test for named in linked for test in named] + _new_tests(file, earlier)
        is_for_tests = self._is_for_tests(path)
        if tests.all_in(file) and (is_for_tests or linked or path.endswith(".rs")):
            text = excision.with_only(file, chosen, published, is_for_tests)
        if not (is_for_tests and chosen):
            wanted = wanted | {word for test in chosen for word in test.words}
            text = hunks.only_needed(
                path, self._text(on_target), self._text(on_trunk), text, wanted
            )
            rest = source.read(path, text)
            spare = set(map(str, self._spare_in(rest, earlier, published, wanted)))
            text = excision.without(rest, spare) if spare else text
        return self._objects.write(text.encode(), entry.mode)

    def _spare_in(
        self, file: Source, earlier: Source, published: Source, wanted: set[str]
    ) -> Iterator[Definition]:
        """Yield what only trunk defines, and neither the task nor another file has a use for."""
        on_trunk = {(str(each), each.code.fingerprint) for each in earlier.definitions}
        on_target = set(map(str, published.definitions))
        for each in file.definitions:
            if (str(each), each.code.fingerprint) not in on_trunk or str(each) in on_target:
                continue
            is_automatic = any("autouse" in mark.words for mark in each.code.decorators)
            if each.name in wanted or is_automatic or re.fullmatch(_USED_UNNAMED, each.name):
                continue
            # An interface may ask for a method that nothing calls.
            if not each.owner or (
                excision.is_a_stub(each) and not self._target.files_with([each.name])
            ):
                yield each

    @cached_property
    def _only_on_trunk(self) -> list[str]:
        """The files that tests may need, and that the target lacks or has in another version."""
        found = []
        for change in self._objects.changes(self._target.commit, self._whole):
            path = change.path
            if not change.new or path in self._changed or not self._may_go(path):
                continue
            is_new = not change.old and self._view.policy.rule_for(path) is not SETTINGS
            if is_new or self._is_for_tests(path):
                found.append(path)
        return found

    def _needed_by(self, path: str, entry: Entry | None) -> list[str]:
        file = self._source(path, entry)
        opened = self._task.session.suites.observed.opened
        read = {each for each, reader in opened if reader == path and not source.is_source(each)}
        return [each for each in self._only_on_trunk if each in read or self._uses(file, each)]

    def _uses(self, file: Source, path: str) -> bool:
        folder, name = posixpath.split(path)
        if name == "conftest.py":
            return not folder or file.path.startswith(f"{folder}/")
        if self._is_for_tests(path) and mentions.names_file(file, [file.root], path):
            return True
        if not source.is_source(path):  # a snapshot is named after its test
            return self._is_for_tests(path) and mentions.stem(path) == mentions.stem(file.path)
        if path.endswith(".go") and folder == posixpath.dirname(file.path):  # which needs no import
            helper = self._source(path, self._objects.entry(self._whole, path))
            return not file.root.words.isdisjoint(each.name for each in helper.definitions)
        return _imports(file, path)

    def _packages_of(self, path: str) -> list[str]:
        """Return the new `__init__.py` of each folder that a file is in."""
        markers = [each for each in self._only_on_trunk if each.endswith("/__init__.py")]
        return [each for each in markers if path.startswith(each.removesuffix("__init__.py"))]


def _imports(file: Source, path: str) -> bool:
    """Return whether an import names a file, and each folder on the way to it."""
    folders = path.split("/")[:-1]
    stem = folders[-1] if path.endswith(".go") and folders else mentions.stem(path)
    names = {stem, *(set(folders) - _ROOTS - set(file.path.split("/")))}
    loads = [each.text for each in imported.statements(file)]
    loads += [part.text for part in file.root.parts if part.node.type == "mod_item"]
    return any(all(mentions.has_word(text, name) for name in names) for text in loads)


def _new_tests(file: Source, earlier: Source) -> list[Code]:
    """Return the tests that the task has added or changed."""
    before = set(map(_as_written, tests.all_in(earlier)))
    return [test for test in tests.all_in(file) if _as_written(test) not in before]


def _as_written(test: Code) -> tuple[object, ...]:
    return tests.full_title(test), *(each.fingerprint for each in (*test.decorators, test))
