"""Reads YAML into frozen dataclasses, with a line number for every mistake."""

import dataclasses
import re
import types
import typing
from typing import Any, Literal, NoReturn, TypeVar

from looptk.errors import FileError
from looptk.text import did_you_mean, one_line

T = TypeVar("T")

_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}


class Invalid(ValueError):
    """Raised from `__post_init__` when a key's value has the right type and still makes no sense."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def load_yaml(data: bytes, name: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML().load(data)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or one_line(str(error), 120)
        if start := getattr(error, "context_mark", None):
            problem += f" ({getattr(error, 'context', '')}, from line {start.line + 1})"
        raise FileError(
            name, mark and mark.line + 1, f"not valid YAML: {problem}. Mend it and try again."
        ) from None
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        AssertionError,
        RecursionError,
    ) as error:
        # ruamel.yaml lets these out for an impossible date, an odd key or a bad directive.
        raise FileError(name, None, f"not valid YAML: {error}. Mend it and try again.") from None


def read(shape: type[T], data: bytes, name: str) -> T:
    document = load_yaml(data, name)
    if b"!" in data:
        _refuse_tags(data, name)
    return convert(shape, document, name)


def convert(shape: type[T], document: Any, name: str) -> T:
    return typing.cast(T, _Place(name, 1, "").convert(shape, {} if document is None else document))


def _refuse_tags(data: bytes, name: str) -> None:
    """YAML drops the `!` of `! grep TODO` without a word, which would turn a gate into its opposite."""
    from ruamel.yaml import YAML
    from ruamel.yaml.tokens import TagToken

    for token in YAML().scan(data):
        if isinstance(token, TagToken):
            problem = "YAML reads a leading `!` as a tag. Put the whole value in quotes."
            raise FileError(name, token.start_mark.line + 1, problem)


class _Place(typing.NamedTuple):
    file: str
    line: int
    key: str

    def fail(self, problem: str) -> NoReturn:
        raise FileError(self.file, self.line, problem)

    def expected(self, what: str, value: object) -> NoReturn:
        found = (
            "a list"
            if isinstance(value, list)
            else "a mapping"
            if isinstance(value, dict)
            else f"`{value}`"
        )
        self.fail(f"{f'`{self.key}`' if self.key else 'the file'} must be {what}, not {found}.")

    def inside(self, parent: Any, key: Any) -> "_Place":
        # Keys merged in with `<<` have no position of their own.
        position = (getattr(getattr(parent, "lc", None), "data", None) or {}).get(key)
        path = self.key if isinstance(parent, list) else f"{self.key}.{key}".lstrip(".")
        return _Place(self.file, position[0] + 1 if position else self.line, path)

    def convert(self, shape: Any, value: Any) -> Any:
        origin, arguments = typing.get_origin(shape), typing.get_args(shape)
        if origin in (types.UnionType, typing.Union):
            return self.convert(arguments[0], value)
        if origin is tuple:
            if not isinstance(value, list):
                return (self.convert(arguments[0], value),)
            return tuple(
                self.inside(value, n).convert(arguments[0], item) for n, item in enumerate(value)
            )
        if origin is Literal:
            if value not in arguments:
                hint = did_you_mean(str(value), arguments)
                self.fail(
                    f"`{self.key}` must be one of {', '.join(arguments)}, not `{value}`.{hint}"
                )
            return str(value)
        if origin is not dict and not dataclasses.is_dataclass(shape):
            return self.scalar(shape, value)
        if not isinstance(value, dict):
            self.expected("a mapping of `key: value`", value)
        if origin is dict:
            return {
                str(key): self.inside(value, key).convert(arguments[1], item)
                for key, item in value.items()
            }
        return self.record(shape, value)

    def record(self, shape: Any, mapping: dict[Any, Any]) -> Any:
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

    def scalar(self, shape: Any, value: Any) -> Any:
        is_switch = isinstance(value, bool) or type(value).__name__ == "ScalarBoolean"
        if shape is bool:
            if not is_switch and str(value).lower() not in _SWITCHES:
                self.expected("true or false", value)
            return bool(value) if is_switch else _SWITCHES[str(value).lower()]
        if shape is str:
            if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
                self.expected("text (put it in quotes)", "empty" if value is None else value)
            return str(value)
        if isinstance(value, str) and re.fullmatch(r"\d+(?:\.\d+)?", value):
            self.fail(f"`{self.key}` must be a number: write {value} without quotes.")
        if (
            is_switch
            or not isinstance(value, int if shape is int else int | float)
            or not 0 <= value < 1e15
        ):
            self.expected(
                "a whole number, 0 or more" if shape is int else "a number, 0 or more", value
            )
        return shape(value)
