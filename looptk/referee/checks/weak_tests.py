"""A linked test must be able to fail: it has to notice when the changed functions do nothing."""

import re
from collections.abc import Iterable

from looptk.referee.checks.work import Changed, Check, Work
from looptk.referee.reading import mutants, shapes, tests
from looptk.referee.reading.code import Code
from looptk.referee.reading.mutants import Constant
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt, Objection
from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Grammar
from looptk.text import listed

RULE = "weak-test"

_ASKS_FOR_A_TYPE = r"isinstance|[iI]sInstance|\btype\(|typeof|instanceof|toBeTypeOf|isArray|len"


class WeakTests(Check):
    def look_at(self, work: Work) -> Iterable[Objection | Doubt]:
        if not work.links:
            return
        if _changes_only_comments(work):
            text = "no code was changed, so the linked test may pass by chance"
            yield Doubt("no-effect", text, work.sources[0][1].path)
        functions = _functions_to_cut_short(work)
        if not any(_passes(each, functions, work) for each in _constants(work, functions)):
            return
        names = listed(shapes.name_of(each) for codes in functions.values() for each in codes)
        text = f"the linked test still passes when {names} is replaced by a constant"
        if work.subject.has_a_models_test:
            summary = f"The test proves nothing: {text} (rule: {RULE})."
            yield Objection(RULE, f"{summary} Assert on what the code gives or does, too.")
        else:
            yield Doubt(RULE, text, *_place_of_the_test(work))


def _changes_only_comments(work: Work) -> bool:
    def tokens(file: Source) -> list[str]:
        return trees.tokens([file.root.node])

    are_all_read = len(work.sources) == len(work.files) > 0
    return are_all_read and all(tokens(old) == tokens(new) for old, new in work.sources)


def _functions_to_cut_short(work: Work) -> dict[Source, list[Code]]:
    """Return the changed functions by file; none, if the test may be about other changes."""
    changed = [each.new for each in work.definitions if each.new and _has_a_new_body(each)]
    is_named = any(each.name in work.words_of_the_tests for each in changed)
    if not is_named and not work.changes_only_functions:
        return {}
    codes = {each.code for each in changed}
    found = {new: [code for code in new.product if code in codes] for _, new in work.sources}
    return {file: functions for file, functions in found.items() if functions}


def _has_a_new_body(change: Changed) -> bool:
    if not change.new or not change.new.is_function:
        return False
    return not change.old or change.old.body != change.new.body


def _constants(work: Work, functions: dict[Source, list[Code]]) -> list[Constant]:
    if not functions:
        return []
    is_typed = all(file.grammar in (Grammar.GO, Grammar.RUST) for file in functions)
    pieces = [piece for _, pieces in work.before.linked_tests for piece in pieces]
    lines = [line for piece in pieces for line in piece.text.splitlines()]
    about_types = "\n".join(line for line in lines if re.search(_ASKS_FOR_A_TYPE, line))
    if is_typed:
        return [mutants.NUMBER]
    return [each for each in mutants.CONSTANTS if re.search(each.if_the_test_says, about_types)]


def _passes(constant: Constant, functions: dict[Source, list[Code]], work: Work) -> bool:
    texts = {
        file.path: mutants.returning(constant, file, codes) for file, codes in functions.items()
    }
    return work.passes_with(texts)


def _place_of_the_test(work: Work) -> tuple[str | None, int | None]:
    for path, names in work.subject.linked:
        found = tests.named(work.after.source(path), names)
        return path, found[0].line if found else None
    return None, None
