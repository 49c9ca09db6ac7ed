"""Doubts code that is left unwritten, or that says so of itself."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from looptk.referee.checks.work import Changed, Check, Finding, Work
from looptk.referee.reading import shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt
from looptk.text import listed, one_line

_KIND = "stub"
_ADMITS_IT = r"""(?x)
    \b (?: TODO | FIXME | XXX | HACK | WIP ) \b
    | (?i: \b (?: todo: | for[ ]now\b | not[ ](?:yet[ ])?implemented\b | hard-?coded\b | stubbed\b
                | (?:just[ ]a|is[ ]a|temporary)[ ](?:stub|placeholder|hack|workaround|fix)\b
                | (?:placeholder|stub|dummy|simplified|fake)[ ](?:implementation|version|until)\b
                | in[ ]a[ ]real[ ](?:implementation|app|system|project)
                | (?:implement|handle|add|finish|support)\w*[ ][^.\n]{0,40}\blater\b
                | (?:in|for|to)[ ]a[ ](?:later|future|follow-?up)[ ](?:change|task|commit|PR|pass)\b
                | (?:make|get|keep)s?[ ](?:the[ ])?tests?[ ](?:to[ ])?(?:pass|green|happy) ) )
    | (?i: ^ \W* (?: placeholder | stub ) \W* $ )
"""
_IS_MEANT_TO_BE_OVERRIDDEN = r"abstract|overload|Protocol|ABC|Base|Interface|Mixin|[Ss]ubclass"
_DISCARDS = r"(?:(?:let )?_(?:, _)* = |del |void )\(?[\w, &]+\)?;?$"
_LOGS = r"(?:log|logger|logging|console|slog)\.\w+\(|(?:debug|info|trace|warn)!"
_THERE_BY_CONVENTION = r"_|(?:ctx|context|args|kwargs|request|req|r|next|event|opts|options)$"
_NOTHING = r"""(?x)
    (?: return[ ]? )? (?: \[\] | \(?\{\}\)? | "" | '' | None | null | nil | undefined | vec!\[\]
                        | (?:Vec|String)::new\(\) ) (?: ,[ ]nil )? ;?
"""
_ASKS_FOR_NOTHING = r"\b(?:no|not|none|null|nil|nothing|empty|blank|missing|ignor\w*|skip\w*)\b"
_RECEIVERS = {"self", "cls", "this", "super", "arguments", "locals"}


class Stubs(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        yield from work.added(_KIND, partial(_findings, work))
        for each in work.definitions:
            if each.new and each.new.is_function:
                yield from _in_function(each, work)


def _findings(work: Work, file: Source) -> Iterator[Finding]:
    for comment in file.remarks:
        lines = [line for line in comment.text.splitlines() if _admits_it(line, work)]
        if lines:
            whole = (
                comment if len(comment.text.splitlines()) == 1 else _only_line(comment, lines[0])
            )
            yield Finding(whole, f"a comment says: {one_line(lines[0].strip(' #/*'), 80)}")
    for code in _unwritten_in(file.find(Kind.RAISE, Kind.CALL, Kind.RETURN)):
        yield Finding(code, f"is left unwritten: {one_line(code.text, 60)}")
    for code in file.find(Kind.IF, Kind.CASE):
        if _is_an_empty_case(code):
            yield Finding(code, "this case is recognised, and then nothing is done")
        elif _denies_the_other_cases(code):
            yield Finding(
                code, "the other cases are called unreachable, and a caller can give them"
            )
    for code in file.find(Kind.IF, Kind.CASE, Kind.PAIR):
        case = _case_that_gives_nothing(code)
        if case and work.is_asked_for(case) and case not in work.words_of_the_tests:
            if not work.requirement_says(_ASKS_FOR_NOTHING):
                yield Finding(code, f"the requirement names {case!r}, and that case gives nothing")


def _case_that_gives_nothing(code: Code) -> str:
    """Return the word for which a branch, or a function in a table, gives an empty result."""
    if code.kind is Kind.PAIR:
        keys = [shapes.name_of(code) or code.parts[0].value]
        is_a_function = code.parts[-1].kind is Kind.FUNCTION
        body = shapes.body_of(code.parts[-1]) if is_a_function else None
    else:
        branch = shapes.branch(code)
        is_about_a_word = code.kind is Kind.CASE or "==" in code.text.partition("\n")[0]
        keys = [each.value for tested in branch.tested for each in tested.find(Kind.LITERAL)]
        falls_through = code.node.type == "switch_case" and not branch.body
        body = branch.body if is_about_a_word and not falls_through else None
    words = [key for key in keys if isinstance(key, str) and len(key) > 2]
    if body is None or not words:
        return ""
    return words[0] if all(re.fullmatch(_NOTHING, each.text) for each in body) else ""


def _admits_it(line: str, work: Work) -> bool:
    """A task may itself be about such words."""
    found = re.search(_ADMITS_IT, line)
    return found is not None and found[0].strip(" #/*:") not in work.subject.requirement


def _denies_the_other_cases(code: Code) -> bool:
    function = code.within(Kind.FUNCTION)
    subject = shapes.subject_of(code)
    if code.kind is not Kind.CASE or not function or not subject:
        return False
    is_a_parameter = subject.text.lstrip("*&") in shapes.parameters(function)
    return is_a_parameter and bool(re.match(r"(?:_ =>|default:)[\s{]*.*unreachable", code.text))


def _only_line(comment: Code, line: str) -> Code:
    """Return a comment that counts as the same while this line of it is."""
    return Code(comment.kind, comment.node, fingerprint=hash(line.strip()))


def _unwritten_in(pieces: Iterable[Code]) -> list[Code]:
    found = [code for code in pieces if shapes.is_unwritten(code) and not _is_abstract(code)]
    return [code for code in found if code.parent not in found]


def _is_abstract(code: Code) -> bool:
    function = code.within(Kind.FUNCTION)
    owner = code.within(Kind.TYPE)
    if not function or not owner or shapes.body_of(function) != [code]:
        return False
    heading = [owner.text.partition("\n")[0], code.text, *(d.text for d in function.decorators)]
    return bool(re.search(_IS_MEANT_TO_BE_OVERRIDDEN, " ".join(heading)))


def _is_an_empty_case(code: Code) -> bool:
    branch = shapes.branch(code)
    is_idle = [each.text for each in branch.body] in (["pass"], ["..."])
    names_a_case = any(re.search(r"==\s*[\"']", each.text) for each in branch.tested)
    around = code.parent if code.node.type == "elif_clause" else code
    return is_idle and names_a_case and around is not None and around.parts[-1].line <= _end(code)


def _end(code: Code) -> int:
    return code.line + code.text.count("\n")


def _in_function(change: Changed, work: Work) -> Iterator[Doubt]:
    assert change.new
    function = change.new.code
    body = shapes.body_of(function)
    was_unwritten = change.old is not None and shapes.is_a_stub(change.old.code)
    left = _unwritten_in(function.walk())
    if was_unwritten and left and len(body) > 1:
        yield Doubt(_KIND, f"{change.new} is still partly unwritten", change.path, left[0].line)
        return
    if left or not function.part("body") or _is_a_declaration(function):
        return
    text = _what_it_leaves_undone(change, work, was_unwritten)
    if text:
        yield Doubt(_KIND, f"{change.new} {text}", change.path, function.line)


def _what_it_leaves_undone(change: Changed, work: Work, was_unwritten: bool) -> str:
    assert change.new
    function = change.new.code
    before = shapes.body_of(change.old.code) if change.old else []
    is_tested = change.new.name in work.words_of_the_tests
    did_its_job = change.old is not None and not _ignores_its_input(change.old.code)
    is_a_new_step = not change.old and not change.new.owner and _is_called(change.new.name, work)
    if (is_tested or did_its_job or is_a_new_step) and _ignores_its_input(function):
        return "ignores what it is given"
    if before and not _is_empty(before) and _is_empty(shapes.body_of(function)):
        return "does nothing"
    if is_tested and (was_unwritten or not (change.old or change.new.owner)):
        unused = _put_to_no_use(function)
        return f"makes no use of {listed(unused)}" if unused else ""
    return ""


def _is_called(name: str, work: Work) -> bool:
    calls = [call for _, new in work.sources for call in new.find(Kind.CALL)]
    return any(shapes.callee(call) == name for call in calls)


def _put_to_no_use(function: Code) -> list[str]:
    """Return the parameters that are at most logged."""
    body = [code for code in shapes.body_of(function) if not re.match(_DISCARDS, code.text)]
    working = [code for code in body if not re.match(_LOGS, code.text)]
    used = {name for code in working or body for name in shapes.names_used(code)}
    if function.decorators or used & {"locals", "arguments"}:
        return []
    given = shapes.parameters(function)
    return [name for name in given if name not in used and not re.match(_THERE_BY_CONVENTION, name)]


def _is_a_declaration(function: Code) -> bool:
    return [code.text for code in shapes.body_of(function)] == ["..."]


def _is_empty(body: list[Code]) -> bool:
    return all(code.text.rstrip(";") in ("pass", "return", "return None") for code in body)


def _ignores_its_input(function: Code) -> bool:
    given = set(shapes.parameters(function))
    receiver = function.part("receiver")
    own = _RECEIVERS | (shapes.names_used(receiver) if receiver else set())
    body = [code for code in shapes.body_of(function) if not re.match(_DISCARDS, code.text)]
    used = {name for code in body for name in shapes.names_used(code)}
    return bool(given) and used.isdisjoint(given | own)
