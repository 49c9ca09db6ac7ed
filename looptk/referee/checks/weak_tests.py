"""A linked test must be able to fail: it has to notice when the changed functions do nothing."""

import re
from collections.abc import Iterable

from looptk.referee.checks.work import Changed, Check, Work
from looptk.referee.reading import imported, mentions, mutants, shapes, tests
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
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
        if _has_its_result_spelled_out(work, functions):
            return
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


def _has_its_result_spelled_out(work: Work, functions: dict[Source, list[Code]]) -> bool:
    """Return whether a linked Python test is sure to notice, which saves running it."""
    changed = {
        (mentions.stem(file.path), shapes.name_of(code))
        for file, codes in functions.items()
        for code in codes
        if not code.decorators and not shapes.owner_of(code)
    }
    for path, names in work.subject.linked:
        file = work.after.source(path)
        linked = tests.named(file, names) if file.grammar is Grammar.PYTHON else []
        called = {_compared_with_a_literal(test) for test in linked if not test.decorators}
        if any(name in called and _comes_from(module, name, file) for module, name in changed):
            return True
    return False


def _compared_with_a_literal(test: Code) -> str | None:
    """Return `f` for a test that starts with `assert f(...) == literal`."""
    first = shapes.body_of(test)[:1]
    if not first or first[0].node.type != "assert_statement" or not first[0].parts:
        return None
    claim = first[0].parts[0]
    if claim.kind is not Kind.COMPARISON or claim.operator != "==" or len(claim.parts) != 2:
        return None
    call, expected = claim.parts
    is_a_constant = any(str(expected.value).removesuffix(".0") in c.text for c in mutants.CONSTANTS)
    if call.kind is not Kind.CALL or expected.kind is not Kind.LITERAL or is_a_constant:
        return None
    return shapes.callee(call)


def _comes_from(module: str, name: str, file: Source) -> bool:
    """Return whether a name is imported from a module, and is otherwise only ever called."""
    imports = [each for each in imported.statements(file) if name in each.words]
    plainly = rf"from [\w.]*\b{re.escape(module)} import [\w\s,()]+"
    if len(imports) != 1 or not re.fullmatch(plainly, imports[0].text) or "as" in imports[0].words:
        return False
    other_uses = re.findall(rf"def {re.escape(name)}\b|\b{re.escape(name)}\b(?!\()", file.text)
    return len(other_uses) == imports[0].text.count(name)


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
