"""Reads YAML into frozen dataclasses, with a line number for every mistake."""

import dataclasses
import math
import re
import types
import typing
from typing import Any, Literal, NoReturn, TypeVar

from looptk.errors import FileError
from looptk.text import did_you_mean, one_line

T = TypeVar("T")

_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
_LARGEST_NUMBER = 1e15
_LARGEST_EXPANSION = 1_000_000
"""The values and characters that a file's aliases may stand for, in all."""
_NOT_TEXT = "[\0\ud800-\udfff]"
_NO_BREAK_SPACE_AS_SYNTAX = "[ -]*(?:\\w+:)?\xa0"
# ruamel.yaml lets these out for an impossible date, an odd key or a bad directive.
_ESCAPING_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    AssertionError,
    RecursionError,
)


class Invalid(ValueError):
    """Raised from `__post_init__` when a value has the right type and still makes no sense."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def load_yaml(data: bytes, name: str) -> Any:
    """Return the document, with the position of each key. `name` is for messages."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        if b"*" in data:
            _refuse_alias_bomb(data, name)
        return YAML().load(data)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else None
        problem = getattr(error, "problem", None) or one_line(str(error), 120)
        start = getattr(error, "context_mark", None)
        if start:
            problem += f" ({getattr(error, 'context', '')}, from line {start.line + 1})"
    except _ESCAPING_ERRORS as error:
        line = None
        problem = str(error)
    raise FileError(name, line, f"not valid YAML: {problem}. Fix it and try again.")


def _refuse_alias_bomb(data: bytes, name: str) -> None:
    """Refuse aliases that multiply, or contain themselves, before anything expands them."""
    from ruamel.yaml import YAML, events

    sizes: dict[str, float] = {}
    unclosed: list[tuple[str, float]] = []
    size = 0.0
    expansion = 0.0
    for event in YAML().parse(data):
        if isinstance(event, events.AliasEvent):
            expansion += sizes.get(event.anchor, 0)
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, events.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value)
            size += sizes[event.anchor]
        elif isinstance(event, events.CollectionStartEvent):
            sizes[event.anchor] = math.inf  # until it is closed
            unclosed.append((event.anchor, size))
            size += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, size_before = unclosed.pop()
            sizes[anchor] = size - size_before
        if expansion > _LARGEST_EXPANSION:
            problem = "its aliases (`*name`) stand for over 1 MB of text. Write the values out."
            raise FileError(name, event.start_mark.line + 1, problem)


def read(shape: type[T], data: bytes, name: str) -> T:
    """Parse a file into the dataclass `shape`."""
    try:
        document = load_yaml(data, name)
        if b"!" in data:
            _refuse_tags(data, name)
        return convert(shape, document, name)
    except FileError:
        _refuse_no_break_spaces(data, name)
        raise


def _refuse_no_break_spaces(data: bytes, name: str) -> None:
    """Name one that stands where YAML needs a space. Text from a web page has them, unseen."""
    for number, line in enumerate(data.decode(errors="replace").split("\n"), 1):
        if re.match(_NO_BREAK_SPACE_AS_SYNTAX, line):
            problem = "has a no-break space where YAML needs a plain one. Type the line again."
            raise FileError(name, number, problem) from None


def convert(shape: type[T], document: Any, name: str) -> T:
    """Turn a parsed document into the dataclass `shape`."""
    if document is None:
        document = {}
    return typing.cast(T, _Place(name, 1, "").convert(shape, document))


def line_of(document: Any, *path: str | int) -> int | None:
    """Return the line of a nested key, or of as much of its path as the document has."""
    line = None
    for key in path:
        if isinstance(key, int) and not isinstance(document, list):
            continue  # a list of one may be written without its dash
        found = _line_in(document, key)
        if found is None:
            break
        line = found
        document = document[key]
    return line


def _line_in(parent: Any, key: Any) -> int | None:
    """Return the line of a key or an item. One that was merged in with `<<` has none."""
    positions = getattr(getattr(parent, "lc", None), "data", None) or {}
    if key not in positions:
        return None
    return int(positions[key][0]) + 1


def _refuse_tags(data: bytes, name: str) -> None:
    """Refuse a leading `!`: YAML drops that of `! grep TODO`, which would invert a gate."""
    from ruamel.yaml import YAML
    from ruamel.yaml.tokens import TagToken

    for token in YAML().scan(data):
        if isinstance(token, TagToken):
            problem = "YAML reads a leading `!` as a tag. Put the whole value in quotes."
            raise FileError(name, token.start_mark.line + 1, problem)


class _Place(typing.NamedTuple):
    """Where in the file a value is. Its methods convert that value, or fail with its line."""

    file: str
    line: int
    key: str

    def fail(self, problem: str) -> NoReturn:
        raise FileError(self.file, self.line, problem)

    def expected(self, what: str, value: object) -> NoReturn:
        if isinstance(value, list):
            found = "a list"
        elif isinstance(value, dict):
            found = "a mapping"
        else:
            found = f"`{value}`"
        subject = f"`{self.key}`" if self.key else "the file"
        self.fail(f"{subject} must be {what}, not {found}.")

    def inside(self, parent: Any, key: Any) -> "_Place":
        line = _line_in(parent, key) or self.line
        if isinstance(parent, list):
            return _Place(self.file, line, self.key)
        return _Place(self.file, line, f"{self.key}.{key}".lstrip("."))

    def convert(self, shape: Any, value: Any) -> Any:
        origin = typing.get_origin(shape)
        arguments = typing.get_args(shape)
        if origin in (types.UnionType, typing.Union):
            return self.convert(_member_for(arguments, value), value)
        if origin is tuple:
            return self.sequence(arguments[0], value)
        if origin is Literal:
            return self.choice(arguments, value)
        if origin is dict:
            return self.mapping(arguments[1], value)
        if dataclasses.is_dataclass(shape):
            return self.record(shape, value)
        if shape is bool:
            return self.switch(value)
        if shape is str:
            return self.text(value)
        return self.number(shape, value)

    def sequence(self, shape: Any, value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list):
            return (self.convert(shape, value),)
        return tuple(self.inside(value, n).convert(shape, item) for n, item in enumerate(value))

    def choice(self, choices: tuple[str, ...], value: Any) -> str:
        if value not in choices:
            hint = did_you_mean(str(value), choices)
            self.fail(f"`{self.key}` must be one of {', '.join(choices)}, not `{value}`.{hint}")
        return str(value)

    def require_mapping(self, value: Any) -> None:
        if not isinstance(value, dict):
            self.expected("a mapping of `key: value`", value)

    def mapping(self, shape: Any, value: Any) -> dict[str, Any]:
        self.require_mapping(value)
        return {str(key): self.inside(value, key).convert(shape, value[key]) for key in value}

    def record(self, shape: Any, mapping: Any) -> Any:
        self.require_mapping(mapping)
        fields = {field.name: field.type for field in dataclasses.fields(shape)}
        values = {}
        for key, value in mapping.items():
            place = self.inside(mapping, key)
            if key not in fields:
                hint = did_you_mean(str(key), fields) or f" The keys here are: {', '.join(fields)}."
                place.fail(f"unknown key `{place.key}`.{hint}")
            if value is not None:
                values[key] = place.convert(fields[key], value)
        try:
            return shape(**values)
        except Invalid as error:
            place = self.inside(mapping, error.key)
            place.fail(f"`{place.key}` {error}.")

    def switch(self, value: Any) -> bool:
        if _is_boolean(value):
            return bool(value)
        word = str(value).lower()
        if word not in _SWITCHES:
            self.expected("true or false", value)
        return _SWITCHES[word]

    def text(self, value: Any) -> str:
        if not isinstance(value, str) or re.search(_NOT_TEXT, value):
            self.expected("text (put it in quotes)", "empty" if value is None else value)
        return str(value)

    def number(self, shape: Any, value: Any) -> Any:
        if isinstance(value, str) and re.fullmatch(r"\d+(?:\.\d+)?", value):
            self.fail(f"`{self.key}` must be a number: write {value} without quotes.")
        is_number = isinstance(value, int | shape) and not _is_boolean(value)
        kind = "a whole number" if shape is int else "a number"
        if not is_number:
            self.expected(kind, value)
        if not 0 <= value < _LARGEST_NUMBER:
            self.expected(f"{kind}, 0 or more", value)
        return shape(value)


def _member_for(members: tuple[Any, ...], value: Any) -> Any:
    """Return the member of a union to convert to: its dataclass for a mapping, else the first."""
    if isinstance(value, dict):
        for member in members:
            if dataclasses.is_dataclass(member):
                return member
    return members[0]


def _is_boolean(value: Any) -> bool:
    # ruamel.yaml gives a boolean that has an anchor a type of its own, derived from int.
    return isinstance(value, bool) or type(value).__name__ == "ScalarBoolean"
