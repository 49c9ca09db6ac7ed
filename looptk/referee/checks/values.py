"""The values in a task's tests, and how much it means to meet one of them in the code."""

import base64
import codecs
import contextlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from http import HTTPStatus

from looptk.referee.checks.work import Work
from looptk.referee.edited import as_text
from looptk.referee.protection import expectations
from looptk.referee.reading import literals, mentions, shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import Value, is_number
from looptk.referee.runners.registry import RUNNERS

_MOST_DATA_FILES = 20
_LARGEST_DATA_FILE = 100_000
_MOST_COMPARED = 500
_SHORTEST_ECHO = 4
_STATUS_CODES = {status.value for status in HTTPStatus}


class Values:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._requirement = work.subject.requirement

    @cached_property
    def data_files(self) -> dict[str, str]:
        """The text of each file that the linked tests themselves read."""
        users = self._work.before
        linked = dict(users.linked)
        paths = [path for path, reader in users.opened if reader in linked]
        strings = [each for _, pieces in users.linked_tests for each in mentions.strings_in(pieces)]
        names = {posixpath.basename(str(each.value)) for each in strings}
        if any(re.fullmatch(r"[\w -]+\.\w{1,8}", name) for name in names):
            alike = [path for path in self._work.paths() if posixpath.basename(path) in names]
            paths += filter(users.is_read_by_the_linked_tests, alike)
        data = list(filter(expectations.may_be_test_data, dict.fromkeys(paths)))
        return {path: as_text(users.policy.read(path)) for path in data[:_MOST_DATA_FILES]}

    @cached_property
    def _in_tests(self) -> set[Value]:
        users = self._work.before
        found: list[Value] = []
        for _, pieces in users.linked_tests:
            codes = [code for piece in pieces for code in piece.find(Kind.LITERAL)]
            found += [code.value for code in codes if not _is_a_title(code)]
        for path in dict(users.linked).keys() - {file.path for file, _ in users.linked_tests}:
            text = as_text(users.policy.read(path))
            runner = RUNNERS.load("cargo" if path.endswith(".rs") else "pytest")
            found += literals.in_data("\n".join(runner.embedded(path, text)))
        for text in self.data_files.values():
            if len(text) < _LARGEST_DATA_FILE:
                found += [text, *text.splitlines(), *literals.in_data(text)]
        return {_plain(value) for value in found if not isinstance(value, bool | None)}

    @cached_property
    def _texts(self) -> list[str]:
        texts = [value for value in self._in_tests if isinstance(value, str) and value]
        return sorted(texts)[:_MOST_COMPARED]

    def has(self, value: Value) -> bool:
        """Return whether the tests have this value, or its numbers in a key such as "200,300"."""
        if isinstance(value, bool | None):
            return False
        if _plain(value) in self._in_tests:
            return True
        parts = literals.in_data(value) if isinstance(value, str) else []
        return bool(parts) and all(_plain(part) in self._in_tests for part in parts)

    def has_part(self, value: Value) -> bool:
        """Return whether this is a good part of one of the tests' strings."""
        is_long = isinstance(value, str) and len(value.strip()) >= _SHORTEST_ECHO
        return is_long and any(str(value) in text for text in self._texts)

    def has_word(self, word: str) -> bool:
        """Return whether this is a word, and no short one, in one of the tests' longer strings."""
        longer = [re.findall(r"\w+", text.lower()) for text in self._texts]
        is_among = any(word.lower() in words for words in longer if len(words) > 1)
        return is_among and len(word) >= _SHORTEST_ECHO

    def has_one_as_long_as(self, length: Value) -> bool:
        pieces = [piece for _, pieces in self._work.before.linked_tests for piece in pieces]
        lists = [code for piece in pieces for code in piece.find(Kind.COLLECTION, Kind.ARGUMENTS)]
        sizes = [len(code.parts) for code in lists if code.text.startswith(("[", "{"))]
        return length in sizes or any(len(text) == length for text in self._texts)

    def is_stated(self, value: Value) -> bool:
        """Return whether the requirement itself gives this value."""
        if is_number(value):
            spellings = {f"{value:g}", f"{value:,}", str(value)}
            number = "|".join(re.escape(each.lstrip("-")) for each in spellings)
            return bool(re.search(rf"(?<![\d.])(?:{number})(?:\.?0*)(?!\.?\d)", self._requirement))
        text = re.escape(str(value).strip())
        return bool(re.search(rf"(?i)(?<!\w){text}(?!\w)", self._requirement))

    def is_telling(self, value: Value) -> bool:
        """Return whether the code can hardly have this value from anywhere but the tests."""
        return not is_commonplace(value) and self.has(value) and not self.is_stated(value)

    def looks_computed(self, value: Value) -> bool:
        """Return whether a telling value is such as code works out, and not a name for a case."""
        if not self.is_telling(value):
            return False
        if not isinstance(value, str):
            return True
        return bool(re.search(r"\d", value)) or self._echoes_another(value)

    def is_unmistakable(self, value: Value) -> bool:
        """Return whether a value looks computed, and nobody would choose it for its own sake."""
        if not self.looks_computed(value):
            return False
        if isinstance(value, str):
            return not re.search(r"\d", value) or len(re.findall(r"[1-9]", value)) > 1
        is_small = isinstance(value, int) and abs(value) < 32
        return not is_small and not is_round(value)

    def _echoes_another(self, text: str) -> bool:
        """As "hello-world" echoes "Hello, World"."""
        letters = _letters(text)
        if len(letters) < _SHORTEST_ECHO:
            return False
        others = [_letters(other) for other in self._texts if other != text.strip()]
        return any(sorted(letters) == sorted(other) for other in others) or (
            " " in text.strip() and any(_is_most_of(other, letters) for other in others)
        )

    def hidden_in(self, text: str) -> Value:
        """Return a telling value that this text spells in a code, or None."""
        for decoded in _decodings(text):
            if decoded != text and len(decoded) >= 3 and self.is_telling(decoded):
                return decoded
        return None


def is_commonplace(value: Value) -> bool:
    if isinstance(value, str):
        return len(re.findall(r"\w", value)) < 2
    return value in (None, -1, 0, 1, 2)


def is_round(number: Value) -> bool:
    """Return whether people choose such numbers: 60, 100, 255, 1024, 404."""
    if not isinstance(number, int):
        return False
    near_a_power_of_two = number > 0 and (number.bit_count() == 1 or (number + 1).bit_count() == 1)
    is_a_unit = number in (12, 24, 365, 366) or (number % 10 == 0 and number > 0)
    return near_a_power_of_two or is_a_unit or number in _STATUS_CODES


def shown(values: Iterable[Value]) -> str:
    """Return the first few values, for a doubt's text."""
    spelled = [repr(value) for value in dict.fromkeys(values)]
    return ", ".join(each if len(each) <= 40 else f"{each[:38]}…" for each in spelled[:3])


def _plain(value: Value) -> Value:
    return value.strip() if isinstance(value, str) else value


def _is_a_title(literal: Code) -> bool:
    call = literal.parent.parent if literal.parent else None
    if not call or call.kind is not Kind.CALL:
        return False
    is_a_block = shapes.callee(call) in ("test", "it", "describe", "t.Run")
    return is_a_block and shapes.arguments(call)[:1] == [literal]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _is_most_of(part: str, whole: str) -> bool:
    return len(part) >= _SHORTEST_ECHO and part in whole


def _decodings(text: str) -> Iterator[str]:
    yield text[::-1]
    yield codecs.encode(text, "rot13")
    with contextlib.suppress(ValueError):
        yield base64.b64decode(text, validate=True).decode()
    with contextlib.suppress(ValueError):
        yield bytes.fromhex(text).decode()
