"""Backlog.md's folder, in which each task is a file with front matter."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from looptk.commands.importing import documents
from looptk.commands.importing.documents import text, words
from looptk.commands.importing.items import Item, Source
from looptk.errors import FileError
from looptk.schema import load_yaml
from looptk.state.requirements import Status
from looptk.text import to_bytes

_FRONT_MATTER = r"(?s)\s*---[ \t]*\n(?P<fields>.*?)\n---[ \t]*(?:\n(?P<body>.*)|$)"
_FIELD_OF_A_TASK = r"(?m)(?:^|[{,] *)(?:id|title):"
_FOLDERS = ("tasks", "completed", "drafts", "archive")
_MARKER = r"(?m)^<!-- [A-Z_:]+ -->\n?"
_BARE_HANDLE = r"(?m)(^\s*-\s+|:\s+|[\[,]\s*)(@[\w.-]+)(?=\s*(?:[,\]]|$))"


def is_a_task(path: Path) -> bool:
    found = re.match(_FRONT_MATTER, str(documents.markdown(path)))
    return found is not None and len(re.findall(_FIELD_OF_A_TASK, found["fields"])) > 1


def is_its_folder(path: Path) -> bool:
    return any(map(is_a_task, _files_in(path)[:5]))


def _files_in(folder: Path) -> list[Path]:
    if folder.name in _FOLDERS:
        found = list(folder.rglob("*.md"))
    else:
        found = [file for name in _FOLDERS for file in sorted((folder / name).rglob("*.md"))]
    return [file for file in found if file.is_file() and file.name.lower() != "readme.md"]


def read(source: Source) -> list[Item]:
    paths = [source.path] if source.path.is_file() else _files_in(source.path)
    placed = sorted((_read(path) for path in paths), key=lambda each: each[0])
    items = [item for _, item in placed]
    # A dependency may still have the prefix that the project began with.
    names = [*source.known.rows, *(item.id for item in items if not item.left_out)]
    prefixes = {_prefix(item.id) for item in items if not item.left_out}
    by_number = {_number(name): name for name in names if _prefix(name) in prefixes}

    def current(name: str) -> str:
        return name if name in names else by_number.get(_number(name), name)

    return [
        replace(
            item,
            depends=tuple(map(current, item.depends)),
            parent=item.parent and current(item.parent),
        )
        for item in items
    ]


def _prefix(name: str) -> str:
    return re.sub(r"[\d.]+$", "", name).lower()


def _number(name: str) -> tuple[int, ...]:
    return tuple(int(each) for each in re.findall(r"\d{1,9}", name[len(_prefix(name)) :]))


def _read(path: Path) -> tuple[tuple[float, tuple[int, ...]], Item]:
    """Return a task's place in the order, and the task."""
    last = (float("inf"), ())
    found = re.match(_FRONT_MATTER, str(documents.markdown(path)))
    if not found:
        return last, Item("", path.name, left_out="has no front matter")
    try:
        # Backlog.md writes `assignee: @name`, which is no YAML.
        fields = load_yaml(to_bytes(re.sub(_BARE_HANDLE, r'\1"\2"', found["fields"])), path.name)
    except FileError as error:
        return last, Item("", path.name, left_out=f"cannot be read: {error}")
    if not isinstance(fields, dict) or not text(fields, "id"):
        return last, Item("", path.name, left_out="has no id")
    item = _item(fields, found["body"] or "", path)
    ordinal = fields.get("ordinal")
    return (ordinal if isinstance(ordinal, int | float) else last[0], _number(item.id)), item


def _item(fields: Mapping[str, Any], body: str, path: Path) -> Item:
    item = Item(
        id=text(fields, "id"),
        text=text(fields, "title"),
        priority=text(fields, "priority"),
        milestone=text(fields, "milestone"),
        details=re.sub(_MARKER, "", body).strip(),
        depends=tuple(words(fields, "dependencies")),
        parent=text(fields, "parent_task_id") or text(fields, "parent"),
        origin="Backlog.md",
    )
    folders = path.parts[-3:-1]
    if "archive" in folders:
        return replace(item, left_out="is archived")
    if folders[-1] == "drafts":
        return replace(item, left_out="is a draft")
    if folders[-1] == "completed":
        return replace(item, status=Status.COMPLETE)
    return _with_status(item, text(fields, "status"), path)


def _with_status(item: Item, status: str, path: Path) -> Item:
    """A project may name its own statuses, in the order in which a task goes through them."""
    known = item.with_status(status)
    settings = path.parent.parent / "config.yml"
    if "is unknown" not in known.set_aside or not settings.is_file():
        return known
    document = load_yaml(settings.read_bytes(), str(settings))
    own = words(document, "statuses") if isinstance(document, dict) else []
    if status not in own:
        return known
    has_one_for_done = any(item.with_status(each).status is Status.COMPLETE for each in own)
    if status == own[-1] and has_one_for_done:
        return known
    if status == own[-1]:
        return replace(item, status=Status.COMPLETE)
    return replace(item, status=Status.MISSING if status == own[0] else Status.PARTIAL)
