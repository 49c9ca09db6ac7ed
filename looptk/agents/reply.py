"""The one JSON object in which an agent answers. Nothing in it is trusted."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Discovery:
    title: str
    severity: str
    why: str
    resolves_when: str


@dataclass(frozen=True)
class Reply:
    status: str = ""
    summary: str = ""
    followups: tuple[Discovery, ...] = ()
    problem: str = ""
    """Why the reply could not be understood."""


def parse(text: str) -> Reply:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        return Reply(problem=f"it is not JSON ({error})")
    if not isinstance(fields, dict):
        return Reply(problem="it is not a JSON object")
    status = _text(fields, "status").lower()
    return Reply(
        status=status,
        summary=_text(fields, "summary"),
        followups=tuple(
            Discovery(*(_text(item, key) for key in ("title", "severity", "why", "resolves_when")))
            for item in _objects(fields, "followups")
            if _text(item, "title")
        ),
        problem="" if status in ("", "complete", "blocked") else "its status is neither `complete` nor `blocked`",
    )


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value.strip()[:4000] if isinstance(value, str) else ""


def _objects(fields: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = fields.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
