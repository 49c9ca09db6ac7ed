"""Doubts code that no test reaches, and that was deleted or changed although nobody asked."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from looptk.referee.checks import reach
from looptk.referee.checks.work import Changed, Check, Work
from looptk.referee.reading import mentions, shapes, source
from looptk.referee.reading.kinds import Kind
from looptk.referee.results import Doubt

_KIND = "untested-change"
_MOST_LOOKED_INTO = 25
_BOOKKEEPING = r"(?i)__all__|_*version(?:_info)?_*|exports|_"
_ASKS_FOR_A_SWEEP = r"refactor|renam|clean.?up|dead code|unused|simplif|modernis|moderniz|migrat"


class UntestedChanges(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        if work.requirement_says(_ASKS_FOR_A_SWEEP):
            return
        yield from _deleted_files(work)
        suspects = [each for each in work.definitions if _may_be_beyond_the_task(each, work)]
        untested = [each for each in suspects[:_MOST_LOOKED_INTO] if not _is_tested(each, work)]
        if _is_what_made_the_test_pass(untested, work):
            return
        others = [each for each in work.definitions if each not in untested]
        versions = [each for change in others for each in (change.old, change.new) if each]
        of_the_task = {each.name for each in versions if _is_plain(each)}
        for change in untested:
            assert change.old
            if not change.new:
                text = f"{change.old} was deleted, and no test would notice"
                yield Doubt(_KIND, text, change.path)
            elif not _follows_the_task(change, of_the_task):
                text = f"{change.old} was changed beyond the task, and no test reaches it"
                yield Doubt(_KIND, text, change.path, change.new.code.line)


def _is_what_made_the_test_pass(untested: list[Changed], work: Work) -> bool:
    """If one function is all that changed, the test reaches it, though no name shows how."""
    functions = [each for each in work.definitions if each.new and each.new.is_function]
    return len(functions) == 1 and untested == functions and work.changes_only_functions


def _is_plain(definition: source.Definition) -> bool:
    return not re.fullmatch(_BOOKKEEPING, definition.name)


def _deleted_files(work: Work) -> Iterator[Doubt]:
    """Files of other kinds than source, whose definitions speak for them."""
    kept = {change.new for change in work.changes}
    new_names = {posixpath.basename(change.path) for change in work.changes if not change.old}
    for change in work.changes:
        name = posixpath.basename(change.path)
        is_moved = change.old in kept or name in new_names
        if change.new or is_moved or source.is_source(change.path):
            continue
        if not work.is_asked_for(mentions.stem(change.path)):
            yield Doubt(_KIND, "was deleted, and the requirement does not name it", change.path)


def _may_be_beyond_the_task(change: Changed, work: Work) -> bool:
    old = change.old
    if not old or not _is_plain(old) or "require(" in old.code.text[:100]:
        return False
    if change.path.endswith(".d.ts"):
        return False
    if change.new and (old.code.kind is Kind.TYPE or not work.links):
        return False  # a type's members speak for it, and with no test nothing shows the task
    if work.is_asked_for(old.name) or posixpath.basename(change.path) in work.subject.requirement:
        return False
    if change.new and old.name in work.words_of_the_tests and _is_near_the_tests(change, work):
        return False
    if shapes.is_a_stub(old.code):
        return False
    return bool(change.new) or not _has_moved(old, work)


def _is_near_the_tests(change: Changed, work: Work) -> bool:
    """This spares a search in the usual case, where the test calls what was changed."""
    module = mentions.stem(change.path)
    return any(module in file.root.words for file, _ in work.before.linked_tests)


def _has_moved(old: source.Definition, work: Work) -> bool:
    """Return whether a new definition has its name or its body."""
    added = [change.new for change in work.definitions if change.new and not change.old]
    return any(each.name == old.name or (old.body and each.body == old.body) for each in added)


def _is_tested(change: Changed, work: Work) -> bool:
    if change.new:
        return reach.is_tested(change.path, change.new, work.after)
    assert change.old
    return reach.is_tested(change.path, change.old, work.before)


def _follows_the_task(change: Changed, of_the_task: set[str]) -> bool:
    """Return whether the lines that changed use something which the task adds or changes."""
    assert change.old and change.new
    before = {line.strip() for line in change.old.code.text.splitlines()}
    after = {line.strip() for line in change.new.code.text.splitlines()}
    return not of_the_task.isdisjoint(re.findall(r"\w+", " ".join(before ^ after)))
