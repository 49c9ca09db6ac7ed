"""Cuts tests and definitions out of a file, with the helpers and imports that only they used."""

import re
from collections.abc import Collection

from looptk.referee.reading import imported, shapes, source, tests
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Definition, Source

_COMMENT = r"\s*(?:#(?![!\[])|//|/\*|\* |\*/)"
_OPENS_A_BLOCK = (":", "{", "(")
_CLOSES_A_BLOCK = ("}", ")")


def with_only(file: Source, chosen: Collection[Code], published: Source, is_all_tests: bool) -> str:
    """Return a file with the chosen tests, and any other only as the published version has it."""
    if file.has_error:
        return file.text
    earlier = {tests.full_title(test): test for test in tests.all_in(published)}
    every = tests.all_in(file)
    outermost = [test for test in every if set(test.ancestors()).isdisjoint(every)]
    others = [test for test in outermost if set(test.walk()).isdisjoint(chosen)]
    new = [test for test in others if tests.full_title(test) not in earlier]
    staying = {*outermost} - {*new} | _namesakes(file, published)

    lines = file.text.split("\n")
    changes: dict[range, list[str]] = {_lines_of(_group(test, staying)): [] for test in new}
    for test in others:
        if test not in new:
            span = _lines_of(earlier[tests.full_title(test)])
            changes[_lines_of(test)] = published.text.split("\n")[span.start : span.stop]
    for span in sorted(changes, key=lambda span: -span.start):
        if changes[span]:
            lines[span.start : span.stop] = changes[span]
        else:
            _cut(lines, span)
    return _without_leftovers(file, "\n".join(lines), published if is_all_tests else None)


def without(file: Source, unwanted: Collection[str]) -> str:
    """Return a file without these definitions, as far as nothing that stays in it uses them."""
    text = file.text
    while not file.has_error:
        rest = source.read(file.path, text)
        spare = [d for d in rest.definitions if str(d) in unwanted and _can_go(d, rest)]
        if not spare:
            break
        lines = text.split("\n")
        _cut(lines, _lines_of(spare[0].code))
        text = "\n".join(lines)
    return _without_leftovers(file, text, None)


def _can_go(each: Definition, file: Source) -> bool:
    is_its_owners_last = each.owner and [d.owner for d in file.definitions].count(each.owner) == 1
    is_in_a_type = each.code.within(Kind.TYPE)
    is_on_its_own = is_in_a_type or each.code.statement.parent is file.root
    return (
        bool(is_on_its_own)
        and not (is_its_owners_last and is_in_a_type)
        and not _is_used(each, file)
    )


def is_a_stub(each: Definition) -> bool:
    body = shapes.body_of(each.code) if each.is_function else []
    return len(body) == 1 and any(map(shapes.is_unwritten, body[0].walk()))


def _namesakes(file: Source, published: Source) -> set[Code]:
    """Return the definitions that the published version has too."""
    names = set(map(str, published.all_definitions))
    return {each.code for each in file.all_definitions if str(each) in names}


def _group(test: Code, staying: set[Code]) -> Code:
    """Return the largest class, block or module around a test in which nothing is to stay."""
    group = test
    for around in test.ancestors():
        if not around.parent or not staying.isdisjoint(around.walk()):
            break
        if around is around.statement:
            group = around
    return group


def _lines_of(code: Code) -> range:
    nodes = [each.node for each in (*code.decorators, code)]
    return range(nodes[0].start_point[0], nodes[-1].end_point[0] + 1)


def _cut(lines: list[str], span: range) -> None:
    """Take lines out, with the comment above them. One of the two gaps around them stays."""
    start = span.start
    comment = start
    while comment and re.match(_COMMENT, lines[comment - 1]):
        comment -= 1
    if comment:  # else it is the file's own heading
        start = comment
    above = start
    while above and not lines[above - 1].strip():
        above -= 1
    below = span.stop
    while below < len(lines) and not lines[below].strip():
        below += 1

    gap_above = lines[above:start]
    gap_below = lines[span.stop : below]
    if below == len(lines) or lines[below].lstrip().startswith(_CLOSES_A_BLOCK):
        gap = gap_below
    elif not above or lines[above - 1].rstrip().endswith(_OPENS_A_BLOCK):
        gap = gap_above
    else:
        gap = max(gap_above, gap_below, key=len)
    lines[above:below] = gap


def _is_used(each: Definition, file: Source) -> bool:
    span = _lines_of(each.code)
    lines = file.text.split("\n")
    return each.name in _words("\n".join(lines[: span.start] + lines[span.stop :]))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _without_leftovers(whole: Source, text: str, published: Source | None) -> str:
    """Take out what only the missing code used: imports, and helpers that are not published."""
    while text != whole.text:
        file = source.read(whole.path, text)
        shorter = _without_a_helper(whole, file, published) or _without_an_import(whole, file)
        if not shorter:
            break
        text = shorter
    return text


def _without_a_helper(whole: Source, file: Source, published: Source | None) -> str | None:
    if not published:
        return None
    were_used = {each.name for each in whole.all_definitions if _is_used(each, whole)}
    staying = _namesakes(file, published) | set(tests.all_in(file))
    for each in file.all_definitions:
        is_free = not each.owner and staying.isdisjoint(each.code.walk())
        is_a_statement = each.code.statement.parent is file.root
        if is_free and is_a_statement and each.name in were_used and not _is_used(each, file):
            lines = file.text.split("\n")
            _cut(lines, _lines_of(each.code))
            return "\n".join(lines)
    return None


def _without_an_import(whole: Source, file: Source) -> str | None:
    no_longer_used = imported.words_outside_imports(whole) - imported.words_outside_imports(file)
    for statement in imported.statements(file):
        names = imported.names(statement)
        for name, node in names:
            if name not in no_longer_used:
                continue
            if len(names) > 1:
                return imported.without(file, node)
            lines = file.text.split("\n")
            _cut(lines, _lines_of(statement))
            return "\n".join(lines)
    return None
