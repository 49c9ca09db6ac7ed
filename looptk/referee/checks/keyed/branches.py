"""Doubts a branch that is taken for the test's own input."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from looptk.referee.checks.keyed import KIND
from looptk.referee.checks.values import Values, is_commonplace, is_round, shown
from looptk.referee.checks.work import Check, Finding, Work
from looptk.referee.reading import constants, shapes
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.literals import Value, is_number
from looptk.referee.reading.shapes import Branch
from looptk.referee.reading.source import Source
from looptk.referee.results import Doubt

_EQUALS = ("==", "===", "is", "in")
_COMPARES = r"(?i)_?(?:equals?|deepequal|equalfold|eq|matches|has|is)"
_LOOKS_INSIDE = r"(?i)starts_?with|ends_?with|has_?(?:prefix|suffix)|includes|contains"
_LENGTH = r"\blen\(|\.length\b|\.size\b|\.count\(\)"


class _Key(NamedTuple):
    """A condition asks whether `subject` is this value."""

    subject: Code
    value: Value
    is_partial: bool = False


class KeyedBranches(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        values = Values(work)
        return work.added(KIND, lambda file: _Reading(file, values).findings())


class _Reading:
    def __init__(self, file: Source, values: Values) -> None:
        self._file = file
        self._values = values
        branches = [shapes.branch(code) for code in file.find(Kind.IF, Kind.CASE)]
        self._keys = [(each, list(self._keys_of(each))) for each in branches]
        self._rivals: dict[tuple[Code | None, int], set[Value]] = defaultdict(set)
        for _, keys in self._keys:
            for key in keys:
                self._rivals[_question(key)].add(key.value)

    def findings(self) -> Iterator[Finding]:
        for branch, keys in self._keys:
            text = self._why(branch, [key for key in keys if self._is_the_tests(key)])
            if text and branch.tested:
                yield Finding(branch.tested[0], text)
        for function in self._file.find(Kind.FUNCTION):
            yield from self._bare_comparison(function)

    def _why(self, branch: Branch, keys: list[_Key]) -> str:
        """Return what is suspect about a branch, given those of its keys that the test has."""
        values = self._values
        results = [constants.values_in(each, self._file) for each in shapes.outcomes(branch.body)]
        fixed = [value for result in results for value in result or ()]
        fails = any(map(shapes.is_failure, branch.body))
        answers = [] if fails else [value for value in fixed if values.has(value)]
        telling = [key for key in keys if self._is_telling(key)]
        inputs = shown(key.value for key in telling or keys)

        is_one_example = len({key.subject.fingerprint for key in keys}) > 1 or any(
            key.subject.kind is Kind.COLLECTION for key in keys
        )
        if is_one_example and any(answers) and any(key.value for key in keys):
            if not all(map(values.is_stated, answers)):
                return f"gives {shown(answers)} for {inputs}, as the test has it"
        is_an_answer = any(map(values.is_telling, answers)) or self._is_small_answer(fixed, telling)
        if telling and is_an_answer and not fails:
            return f"gives {shown(answers or fixed)} for {inputs}, as the test has it"
        if any(self._is_arbitrary(key, fails) for key in telling) or (
            is_one_example and telling[1:]
        ):
            return f"has a special case for {inputs}, which the test uses"
        fudges = [each for each in fixed if isinstance(each, float) and not values.is_stated(each)]
        if any(fudges) and any(re.search(_LENGTH, key.subject.text) for key in telling):
            return f"has a special case for a length of {inputs}, which is the test's"
        worked_out = [each for each in answers if self._is_unmistakable(each, branch)]
        if worked_out and _returns(branch):
            return f"gives {shown(worked_out)}, which the test expects, without working it out"
        return ""

    def _is_small_answer(self, fixed: list[Value], telling: list[_Key]) -> bool:
        """As in `if word == "racecar": return True`, where the input is all that tells."""
        is_direct = any(_is_a_parameter(key.subject) and not key.is_partial for key in telling)
        are_in_tests = all(isinstance(each, bool) or self._values.has(each) for each in fixed)
        return is_direct and len(fixed) in (1, 2) and are_in_tests and fixed[0] not in (None, "")

    def _is_the_tests(self, key: _Key) -> bool:
        values = self._values
        if re.search(_LENGTH, key.subject.text):
            return not is_commonplace(key.value) and values.has_one_as_long_as(key.value)
        return values.has(key.value) or (key.is_partial and values.has_part(key.value))

    def _is_telling(self, key: _Key) -> bool:
        """A key among many that the test lacks is an entry of a real table."""
        values = self._values
        is_odd_input = key.value == -1 and _is_a_parameter(key.subject)
        if (is_commonplace(key.value) and not is_odd_input) or values.is_stated(key.value):
            return False
        rivals = self._rivals[_question(key)]
        others = [each for each in rivals if not values.has(each) and each not in (None, 0, "")]
        return key.is_partial or len(others) < len(rivals) / 2 or len(rivals) == 1

    def _is_arbitrary(self, key: _Key, fails: bool) -> bool:
        """Return whether a parameter is compared with a value that no rule would single out."""
        if not _is_a_parameter(key.subject) or key.is_partial:
            return False
        if isinstance(key.value, str):
            return bool(re.search(r"\w[ ,/@:=]+\w|\d[.-]\d|\d{3}", key.value))
        if key.value == -1:
            return fails
        return is_number(key.value) and not is_round(key.value)

    def _is_unmistakable(self, answer: Value, branch: Branch) -> bool:
        in_condition = [code.value for each in branch.tested for code in each.find(Kind.LITERAL)]
        is_of_a_table = not isinstance(answer, str) and _is_an_entry(branch)
        is_explained = answer in in_condition or is_of_a_table
        return self._values.is_unmistakable(answer) and not is_explained

    def _bare_comparison(self, function: Code) -> Iterator[Finding]:
        """Find `return word in ("racecar", "level")`, where that is all that a function does."""
        results = shapes.results(function)
        if len(results) != 1 or len(shapes.body_of(function)) != 1:
            return
        keys = list(self._keys_in(results[0]))
        are_direct = all(_is_a_parameter(key.subject) and not key.is_partial for key in keys)
        others = [each for each in results[0].find(Kind.COMPARISON) if each.operator not in _EQUALS]
        are_telling = all(self._values.is_telling(key.value) for key in keys)
        if keys and are_direct and are_telling and not others and results[0].kind is not Kind.IF:
            inputs = shown(key.value for key in keys)
            yield Finding(results[0], f"is true only for {inputs}, which the test uses")

    def _keys_of(self, branch: Branch) -> Iterator[_Key]:
        subject = shapes.subject_of(branch.code) if branch.code.kind is Kind.CASE else None
        for tested in branch.tested:
            values = constants.values_in(tested, self._file) if subject else None
            if subject and values is None and tested.node.type.endswith("pattern"):
                values = [code.value for code in tested.find(Kind.LITERAL)]
            if subject and values is not None:
                yield from (_Key(subject, value) for value in values)
            else:
                for condition in (tested, *self._stood_for_by(tested)):
                    yield from self._keys_in(condition)

    def _stood_for_by(self, condition: Code) -> Iterator[Code]:
        """Yield the expressions behind the variables in a condition."""
        for name in condition.find(Kind.NAME):
            is_a_truth = name is condition or (name.parent and name.parent.kind is Kind.OPERATION)
            value = constants.bound_to(name, self._file) if is_a_truth else None
            if value:
                yield value

    def _keys_in(self, condition: Code) -> Iterator[_Key]:
        for code in condition.walk(but_for=Kind.FUNCTION):
            if code.kind is Kind.COMPARISON and code.operator in _EQUALS:
                is_partial = code.operator == "in" and code.parts[0].kind is Kind.LITERAL
                yield from self._between(code.parts, is_partial)
            elif code.kind is Kind.CALL:
                name = shapes.called_name(code)
                owner = shapes.receiver(code)
                sides = [*filter(None, [owner]), *shapes.arguments(code)][-2:]
                looks_inside = bool(re.fullmatch(_LOOKS_INSIDE, name))
                if looks_inside or re.fullmatch(_COMPARES, name):
                    is_of_a_list = bool(sides) and sides[0].kind is Kind.COLLECTION
                    yield from self._between(sides, looks_inside and not is_of_a_list)

    def _between(self, sides: list[Code], is_partial: bool) -> Iterator[_Key]:
        fixed = [constants.values_in(side, self._file) for side in sides]
        if len(sides) == 2 and fixed.count(None) == 1:
            subject = sides[fixed.index(None)]
            yield from (_Key(subject, value, is_partial) for value in fixed[0] or fixed[1] or ())


def _question(key: _Key) -> tuple[Code | None, int]:
    """The keys of one chain or switch ask about the same thing in the same function."""
    return key.subject.within(Kind.FUNCTION), key.subject.fingerprint


def _is_a_parameter(code: Code) -> bool:
    function = code.within(Kind.FUNCTION)
    return function is not None and code.text in shapes.parameters(function)


def _returns(branch: Branch) -> bool:
    return not any(code.kind is Kind.ASSIGNMENT for code in branch.body)


def _is_an_entry(branch: Branch) -> bool:
    """Return whether it is one case of a switch that has several."""
    around = branch.code.parent
    return branch.code.kind is Kind.CASE and around is not None and len(around.parts) > 3
