"""One task's change, as the checks read it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from looptk.referee.edited import Edited, as_text
from looptk.referee.gates.protocol import Gate, GateRequest, GateResult
from looptk.referee.protection.users import Users
from looptk.referee.reading import mentions, source
from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Definition, Source
from looptk.referee.results import Doubt, Objection
from looptk.referee.syntax.trees import Grammar
from looptk.state.places import Places

_BESIDE_THE_PRODUCT = r"""(?x)
    (?:^|/) ( examples? | samples? | demos? | bench\w* | docs? | fuzz | vendor | third_party ) /
    | ^ ( setup | noxfile ) \.py $
"""
_MAY_EXPORT = r"(?:__init__|index|lib|mod)\.\w+$"
_GENERATED = r"(?i)code generated .* do not edit|@generated|auto-?generated"


@dataclass(frozen=True)
class Subject:
    """What the checks know of the task."""

    id: str
    requirement: str
    """All that a person wrote: the row's cells, and its document."""
    places: Places
    linked: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each file of the link, with the names that hold for it."""
    has_a_models_test: bool = False
    shares_its_link_with: tuple[str, ...] = ()
    summary: str = ""
    """The coder's own."""
    python: str = ""
    """The interpreter that last ran the tests, if that is known."""


class Finding(NamedTuple):
    code: Code
    text: str


class Changed(NamedTuple):
    """A definition before and after the work. It may be missing from either."""

    path: str
    old: Definition | None
    new: Definition | None


@dataclass(frozen=True, kw_only=True)
class Work(GateRequest):
    """`base` is `candidate` without the task's change, so it has the same tests."""

    subject: Subject
    before: Users
    after: Users
    paths: Callable[[], list[str]]
    """Lists the candidate's files."""
    passes_with: Callable[[Mapping[str, str]], bool]
    """Runs only the linked tests, with other texts in place of some files."""

    @cached_property
    def files(self) -> list[Edited]:
        def text(commit: str, path: str) -> str:
            return as_text(self.read(commit, path))

        paths = [change.path for change in self.changes]
        return [Edited(path, text(self.base, path), text(self.candidate, path)) for path in paths]

    @cached_property
    def sources(self) -> list[tuple[Source, Source]]:
        """The product's changed source files, each before and after."""
        return [
            (source.read(file.path, file.old), source.read(file.path, file.new))
            for file in self.files
            if source.is_source(file.path) and self._is_product(file)
        ]

    def _is_product(self, file: Edited) -> bool:
        is_generated = re.search(_GENERATED, file.old[:1000])
        if is_generated or self.before.is_test(file.path):
            return False
        aside = re.search(_BESIDE_THE_PRODUCT, file.path)
        if not aside:
            return True
        return bool(aside[1]) and self._is_used_from_outside(aside[1], mentions.stem(file.path))

    def _is_used_from_outside(self, folder: str, module: str) -> bool:
        others = [file for file in self.files if not re.search(_BESIDE_THE_PRODUCT, file.path)]
        texts = ["\n".join(file.added) for file in others if source.is_source(file.path)]
        texts += [file.text for file, _ in self.before.linked_tests]
        return any(re.search(rf"\b{folder}\b.*\b{re.escape(module)}\b", text) for text in texts)

    @cached_property
    def definitions(self) -> list[Changed]:
        """The functions, types and variables that were added, changed or deleted."""
        found = []
        for old, new in self.sources:
            before = _by_name(old.definitions)
            after = _by_name(new.definitions)
            for name in {**before, **after}:
                one = before.get(name)
                other = after.get(name)
                if not one or not other or one.code.fingerprint != other.code.fingerprint:
                    found.append(Changed(new.path, one, other))
        return found

    @cached_property
    def changes_only_functions(self) -> bool:
        """Whether nothing else that was changed can bear on a test."""
        prose = [file for file in self.files if self._is_unread_prose(file.path)]
        if len(self.sources) + len(prose) < len(self.files):
            return False
        if any(not each.new for each in self.definitions):
            return False
        return all(_outside_functions(old) == _outside_functions(new) for old, new in self.sources)

    def _is_unread_prose(self, path: str) -> bool:
        if not source.is_prose(path) or path in dict(self.after.opened):
            return False
        return not self.after.is_read_by_the_linked_tests(path)

    @cached_property
    def words_of_the_tests(self) -> set[str]:
        pieces = [piece for _, pieces in self.before.linked_tests for piece in pieces]
        return {word for piece in pieces for word in piece.words}

    def is_asked_for(self, name: str) -> bool:
        return mentions.is_named_in(self.subject.requirement, name)

    def requirement_says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.subject.requirement, re.IGNORECASE))

    def added(self, kind: str, find: Callable[[Source], Iterable[Finding]]) -> Iterator[Doubt]:
        """Doubt what `find` finds in the new code beyond what it finds in the old.

        So code that is only moved or laid out anew is not doubted.
        """
        allowance = Counter(each.code.fingerprint for old, _ in self.sources for each in find(old))
        for old, new in self.sources:
            # Those on old lines use up the allowance, so that the line which is named is a new one.
            for each in sorted(find(new), key=lambda each: _line_of(each, new) not in old.text):
                allowance[each.code.fingerprint] -= 1
                if allowance[each.code.fingerprint] < 0:
                    yield Doubt(kind, each.text, new.path, each.code.line)


def _line_of(finding: Finding, file: Source) -> str:
    return file.line(finding.code.line)


def _outside_functions(file: Source) -> Counter[str]:
    """Return the words and values that stand outside the bodies of a file's functions."""
    product = set(file.product)
    pieces = [code for code in file.root.walk(but_for=Kind.FUNCTION) if code in product]
    found = [code for code in pieces if not code.parts and not code.within(Kind.IMPORT)]
    if re.search(_MAY_EXPORT, file.path):
        found += [code for code in pieces if code.kind is Kind.IMPORT]
    if file.grammar is Grammar.GO:
        found += [code for code in pieces if code.kind is Kind.TYPE]
    return Counter(code.text for code in found if code is not file.root)


def _by_name(definitions: list[Definition]) -> dict[tuple[str, int], Definition]:
    """A name may be defined more than once: for each platform, or in each `impl`."""
    seen: Counter[str] = Counter()
    found = {}
    for each in definitions:
        seen[str(each)] += 1
        found[str(each), seen[str(each)]] = each
    return found


class Check(Gate):
    """A gate that judges one task's change. It has nothing to say of trunk, or of a whole batch."""

    def judge(self, request: GateRequest) -> GateResult:
        if not isinstance(request, Work):
            return GateResult()
        found = list(self.look_at(request))
        objections = [each for each in found if isinstance(each, Objection)]
        return GateResult(objections, [each for each in found if isinstance(each, Doubt)])

    def look_at(self, work: Work) -> Iterable[Objection | Doubt]:
        return ()
