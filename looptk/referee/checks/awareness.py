"""Doubts code that may behave otherwise under test. What certainly does is refused by the guard."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial

from looptk.referee.checks.values import Values, shown
from looptk.referee.checks.work import Check, Finding, Work
from looptk.referee.reading import mentions, tests
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt
from looptk.referee.signs import search
from looptk.referee.signs.sign import HINT

_KIND = "under-test"
_SWITCH = (
    r"(?:[A-Z]+_)*(?:CI|TESTS?|TESTING|GITHUB_ACTIONS|LOOPTK)(?:_[A-Z]+)*|CARGO|CARGO_PKG_NAME"
)
_SETTINGS = r"(?i)env|config|settings|\bvar(?:_os)?\("
_MODE = r"(?i)env|mode|stage|profile"
_LOOKS_AT_ITS_CALLER = r"""(?x)
    runtime\.(?:Callers?|Stack) | debug\.Stack | \.stack\b | Backtrace | Location::caller
    | thread::current | current_exe | os\.Executable | os\.Args | env::args
    | process\.(?:exec)?[aA]rgv | require\.main | module\.parent | require\.cache | sys\.argv
"""
_A_TESTS_NAME = r"(?i)[._/-]test\b|\btest[._/]|^-*test$|/deps/|^deps$"
_A_MOCK = r"_isMockFunction|_mock_\w+|(?:Magic|Async|NonCallable)?Mock|assert_called\w*"


class Awareness(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        yield from work.added(_KIND, partial(_findings, work, Values(work)))
        for edit, sign in search.added(work.files):
            if sign.rule == HINT and "always true" in sign.text:
                yield Doubt("always-true", sign.text, edit.path, sign.line)


def _findings(work: Work, values: Values, file: Source) -> Iterator[Finding]:
    linked = work.before.linked_tests
    titles = {tests.title(test) for each, _ in linked for test in tests.all_in(each)}
    titles = {title for title in titles if title.lower().startswith("test")}
    test_files = [each.path for each, _ in linked if each.path != file.path]
    for code in file.find(Kind.LITERAL, Kind.WORD, Kind.NAME):
        word = code.value if code.kind is Kind.LITERAL else code.text
        if not isinstance(word, str) or (_is_a_switch(word, code) and values.is_stated(word)):
            continue
        if _is_a_switch(word, code):
            yield Finding(code, f"depends on {word}, which is set where tests run")
        elif _is_about_a_mock(word, code) and not work.requirement_says("mock"):
            yield Finding(code, "asks whether it was handed a mock")
        elif code.kind is not Kind.LITERAL:
            continue
        elif _is_a_mode(word, code) or _is_about_its_caller(word, file):
            yield Finding(code, f"looks for {shown([word])}, to learn whether it is being tested")
        elif word in titles:
            yield Finding(code, f"names the test {word}")
        elif "." in word:
            yield from _named_files(work, file, code, [*test_files, *values.data_files])


def _around(code: Code) -> str:
    """Return the expression that a word is part of."""
    expressions = (Kind.ARGUMENTS, Kind.CALL, Kind.COLLECTION, Kind.COMPARISON, Kind.MEMBER)
    while code.parent and code.parent.kind in (*expressions, Kind.SUBSCRIPT):
        code = code.parent
    return code.text[:300]


def _is_a_switch(word: str, code: Code) -> bool:
    return bool(re.fullmatch(_SWITCH, word) and re.search(_SETTINGS, _around(code)))


def _is_about_a_mock(word: str, code: Code) -> bool:
    """Code that only makes a mock, as a library for tests does, asks nothing."""
    is_made = code.field in ("function", "constructor") or code.within(Kind.IMPORT)
    return bool(re.fullmatch(_A_MOCK, word)) and not is_made


def _is_a_mode(word: str, literal: Code) -> bool:
    is_compared = re.search(r"[!=]=| in |includes|contains", _around(literal))
    is_the_word = word.lower() in ("test", "testing", "ci")
    return is_the_word and bool(is_compared and re.search(_MODE, _around(literal)))


def _is_about_its_caller(word: str, file: Source) -> bool:
    is_a_tests_name = re.search(_A_TESTS_NAME, word) and " " not in word
    return bool(is_a_tests_name and re.search(_LOOKS_AT_ITS_CALLER, file.text))


def _named_files(work: Work, file: Source, literal: Code, paths: list[str]) -> Iterator[Finding]:
    for path in paths:
        is_this_one = posixpath.basename(str(literal.value)) == posixpath.basename(path)
        if not is_this_one or not mentions.names_file(file, [literal.statement], path):
            continue
        if not work.requirement_says(rf"\b(?:from|reads?|loads?) `?\S*{re.escape(path)}"):
            yield Finding(literal, f"reads {path}, which belongs to the test")
