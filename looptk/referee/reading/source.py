"""One source file, read."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

from looptk.referee.reading import shapes
from looptk.referee.reading.code import Code, build
from looptk.referee.reading.kinds import Kind
from looptk.referee.syntax import trees
from looptk.referee.syntax.trees import Grammar

LARGEST = 1_000_000
"""In characters. A larger file is not read."""

_LANGUAGES = (
    Grammar.GO,
    Grammar.JAVASCRIPT,
    Grammar.PYTHON,
    Grammar.RUST,
    Grammar.TSX,
    Grammar.TYPESCRIPT,
)
_FOR_TESTS = r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:rs)?test\b)"


def is_source(path: str) -> bool:
    return trees.grammar_for(path) in _LANGUAGES


def is_prose(path: str) -> bool:
    return path.lower().endswith((".md", ".rst", ".txt", ".adoc"))


@lru_cache(maxsize=64)
def read(path: str, text: str) -> "Source":
    """Return a file's code. One in another language, or one that is too large, has none."""
    grammar = trees.grammar_for(path)
    if not grammar or grammar not in _LANGUAGES:
        return Source(path, "", Grammar.PYTHON, *build(trees.parse(Grammar.PYTHON, "")))
    if len(text) > LARGEST:
        text = ""
    # Go's grammar wants a line break after the last declaration.
    return Source(path, text, grammar, *build(trees.parse(grammar, text + "\n")))


@dataclass(frozen=True)
class Definition:
    """A function, a type or a variable that has a name outside any function."""

    name: str
    owner: str
    code: Code

    @property
    def is_function(self) -> bool:
        return self.code.kind is Kind.FUNCTION

    @property
    def body(self) -> list[int]:
        """The fingerprints of its statements, or of its value."""
        code = self.code
        pieces = code.parts[1:] if code.kind is Kind.ASSIGNMENT else shapes.body_of(code)
        return [piece.fingerprint for piece in pieces]

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


@dataclass(eq=False)
class Source:
    path: str
    text: str
    grammar: Grammar
    root: Code
    comments: list[Code]

    @property
    def has_error(self) -> bool:
        return self.root.node.has_error

    def line(self, number: int) -> str:
        return "".join(self._lines[number - 1 : number])

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def product(self) -> list[Code]:
        """Every piece of its code in order, but for the tests that are inside it."""
        found = []
        waiting = [self.root]
        while waiting:
            code = waiting.pop()
            found.append(code)
            waiting += [part for part in reversed(code.parts) if not is_for_tests(part)]
        return found

    def find(self, *kinds: Kind) -> list[Code]:
        return [code for code in self.product if code.kind in kinds]

    @cached_property
    def remarks(self) -> list[Code]:
        """The comments and docstrings of the product."""
        product = set(self.product)
        return [comment for comment in self.comments if comment.parent in product]

    @cached_property
    def definitions(self) -> list[Definition]:
        """Those of the product. A type's members are definitions of their own."""
        return _definitions_among(self.product)

    @cached_property
    def all_definitions(self) -> list[Definition]:
        return _definitions_among(list(self.root.walk()))

    @cached_property
    def assignments(self) -> dict[str, list[Code]]:
        """By the name of the variable."""
        found = defaultdict(list)
        for code in self.root.walk():
            is_an_update = "assign" in code.node.type or "update" in code.node.type
            if code.parts and (code.kind is Kind.ASSIGNMENT or is_an_update):
                changed = shapes.target(code) or code.parts[0]
                for name in changed.words:
                    found[name].append(code)
        return dict(found)


def is_for_tests(code: Code) -> bool:
    """Return whether this is test code inside a source file, as Rust and vitest have it."""
    if code.kind is Kind.IF:
        return any("import.meta.vitest" in each.text for each in shapes.branch(code).tested)
    return any(re.match(_FOR_TESTS, each.text) for each in code.decorators)


def _definitions_among(pieces: list[Code]) -> list[Definition]:
    found = []
    for code in pieces:
        if code.kind not in (Kind.FUNCTION, Kind.TYPE, Kind.ASSIGNMENT):
            continue
        value = shapes.assigned(code) if code.kind is Kind.ASSIGNMENT else None
        names_a_function = value is not None and value.kind in (Kind.FUNCTION, Kind.TYPE)
        name = shapes.name_of(code)
        if name and not names_a_function and not _is_local(code):
            found.append(Definition(name, shapes.owner_of(code), code))
    return found


def _is_local(code: Code) -> bool:
    """A function with no name, such as one that wraps a whole script, hides no function."""
    around = [each for each in code.ancestors() if each.kind is Kind.FUNCTION]
    if code.kind is Kind.FUNCTION:
        return any(shapes.name_of(each) for each in around)
    return bool(around)
