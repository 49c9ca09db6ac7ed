"""The tree of a pull request: the target, the task's change, and the tests and helpers for it."""

import posixpath
from collections.abc import Mapping
from functools import cached_property

from looptk.config import FILE
from looptk.git.changes import Entry
from looptk.referee.edited import as_text
from looptk.referee.protection.policy import CONFIGURATION, SETTINGS, STATE, TESTS
from looptk.referee.reading import excision, imported, mentions, source, tests
from looptk.referee.reading.code import Code
from looptk.referee.reading.source import Source
from looptk.task.task import Task
from looptk.trunk.view import Trunk

Files = Mapping[str, Entry | None]

_SERVE_THEIR_FOLDER = ("conftest.py", "__init__.py")
_LOOPTKS_OWN = (".looptk/", ".rtmx/")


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
        files = self._own_change()
        tested_by = [path for path, _ in self._linked] + list(filter(self._is_for_tests, files))
        waiting = list(dict.fromkeys(tested_by))
        # The list grows while it is read.
        for path in waiting:
            files[path] = self._with_only_its_tests(path)
            waiting += [each for each in self._needed_by(path, files[path]) if each not in waiting]
        for path in list(files):
            files |= {
                each: self._entry(each) for each in self._packages_of(path) if each not in files
            }
        return self._objects.edit(self._target.commit, self._without_stubs(files))

    def _may_go(self, path: str) -> bool:
        is_looptks = path == FILE or path in self._trunk.places or path.startswith(_LOOPTKS_OWN)
        if is_looptks or self._view.policy.rule_for(path) in (STATE, CONFIGURATION):
            return False
        is_a_brief = path in (self._task.row(self._view).file, self._task.spec_path)
        return not is_a_brief or self._target.has(path)

    def _is_for_tests(self, path: str) -> bool:
        is_a_conftest = posixpath.basename(path) == "conftest.py"
        return is_a_conftest or self._view.policy.rule_for(path) is TESTS

    def _entry(self, path: str) -> Entry | None:
        return self._objects.entry(self._whole, path)

    def _own_change(self) -> dict[str, Entry | None]:
        """Where the change builds on lines that only trunk has, the whole file goes."""
        objects = self._objects
        changed = objects.edit(
            self._trunk.commit, {path: self._entry(path) for path in self._changed}
        )
        merged, conflicts = objects.merge(self._trunk.commit, self._target.commit, changed)
        files = {path: objects.entry(merged, path) for path in self._changed}
        for path in self._changed:
            if path in conflicts or not files[path]:
                is_rust = path.endswith(".rs")  # whose tests are among its code
                files[path] = self._with_only_its_tests(path) if is_rust else self._entry(path)
        return files

    def _source(self, path: str, entry: Entry | None) -> Source:
        """A file that is not UTF-8 has no code here, and so is never cut."""
        data = self._objects.blob(entry.oid) if entry and entry.is_file else b""
        text = data.decode(errors="replace")
        return source.read(path, text if text.encode() == data else "")

    def _source_in(self, version: Trunk, path: str) -> Source:
        return self._source(path, self._objects.entry(version.commit, path))

    def _rewritten(self, entry: Entry | None, file: Source, text: str) -> Entry | None:
        if not entry or text == file.text:
            return entry
        return self._objects.write(text.encode(), entry.mode)

    def _with_only_its_tests(self, path: str) -> Entry | None:
        entry = self._entry(path)
        file = self._source(path, entry)
        linked = [tests.named(file, names) for each, names in self._linked if each == path]
        if not all(linked):  # such as tests that a macro makes
            return entry
        before = set(map(_as_written, tests.all_in(self._source_in(self._trunk, path))))
        chosen = [test for test in tests.all_in(file) if _as_written(test) not in before]
        chosen += [test for named in linked for test in named]
        published = self._source_in(self._target, path)
        text = excision.with_only(file, chosen, published, self._is_for_tests(path))
        return self._rewritten(entry, file, text)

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
        if name in _SERVE_THEIR_FOLDER:
            return not folder or file.path.startswith(f"{folder}/")
        if mentions.names_file(file, [file.root], path):
            return True
        if not source.is_source(path):  # a snapshot is named after its test
            return self._is_for_tests(path) and mentions.stem(path) == mentions.stem(file.path)
        if path.endswith("_test.go"):  # a package's files need no import
            helper = self._source(path, self._entry(path))
            defined = {each.name for each in helper.all_definitions}
            return folder == posixpath.dirname(file.path) and bool(defined & file.root.words)
        loads = [each.text for each in imported.statements(file)]
        loads += [part.text for part in file.root.parts if part.node.type == "mod_item"]
        stem = posixpath.basename(folder) if path.endswith(".go") else mentions.stem(path)
        return any(mentions.has_word(text, stem) for text in loads)

    def _packages_of(self, path: str) -> list[str]:
        """Return the new `__init__.py` of each folder that a file is in."""
        markers = [each for each in self._only_on_trunk if each.endswith("/__init__.py")]
        return [each for each in markers if path.startswith(each.removesuffix("__init__.py"))]

    def _without_stubs(self, files: Files) -> Files:
        """Leave out the unwritten functions of other rows."""
        texts = {
            path: as_text(self._objects.blob(entry.oid))
            for path, entry in files.items()
            if entry and entry.is_file and source.is_source(path)
        }
        kept = dict(files)
        for path in texts:
            stubs = excision.stubs_in(self._source_in(self._trunk, path))
            stubs -= {each.name for each in self._source_in(self._target, path).definitions}
            elsewhere = "\n".join(text for other, text in texts.items() if other != path)
            unwanted = [name for name in stubs if not mentions.has_word(elsewhere, name)]
            file = self._source(path, files[path])
            kept[path] = self._rewritten(files[path], file, excision.without_stubs(file, unwanted))
        return kept


def _as_written(test: Code) -> tuple[object, ...]:
    return tests.full_title(test), *(each.fingerprint for each in (*test.decorators, test))
