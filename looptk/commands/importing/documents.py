"""Reads a backlog's file, in which any field may be missing or of another type."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from looptk.errors import FileError
from looptk.state.markdown import Markdown

_LARGEST = 32 << 20


def markdown(path: Path) -> Markdown:
    """Return any text file as lines."""
    if path.stat().st_size > _LARGEST:
        raise FileError(str(path), None, f"is over {_LARGEST >> 20} MB. Import a part of it.")
    return Markdown(path.read_bytes(), str(path))


def json_in(path: Path) -> Any:
    return parsed(str(markdown(path)), path)


def parsed(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line - 1 + getattr(error, "lineno", 1)
        problem = getattr(error, "msg", "it is nested too deeply")
        raise FileError(str(path), line, f"not valid JSON: {problem}. Fix it.") from None


def objects(value: object, what: str, path: Path) -> list[Mapping[str, Any]]:
    """Return a list of objects, which may be absent."""
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise FileError(str(path), None, f"`{what}` must be a list of objects. Fix it.")
    return value


def words(fields: Mapping[str, Any], key: str) -> list[str]:
    """Return a field that holds a list, or one value."""
    value = fields.get(key)
    values = value if isinstance(value, list) else [value]
    return [str(each).strip() for each in values if each is not None and str(each).strip()]


def text(fields: Mapping[str, Any], key: str) -> str:
    return "\n".join(words(fields, key))


def labelled(label: str, fields: Mapping[str, Any], key: str) -> str:
    """Return a field under a label, or nothing if it is empty."""
    values = words(fields, key)
    if isinstance(fields.get(key), list):
        values = [f"- {each}" for each in values]
    return "\n".join([f"{label}:", *values]) if values else ""
