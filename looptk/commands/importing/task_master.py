"""Task Master's tasks.json: tags, their tasks, and those tasks' subtasks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from looptk.commands.importing import documents
from looptk.commands.importing.documents import labelled, text, words
from looptk.commands.importing.items import Item, Source, paragraphs

_MAIN_TAG = "master"


def is_meant(document: object) -> bool:
    return bool(_tags(document))


def _tags(document: object) -> dict[str, Any]:
    """Return each tag's tasks. An older file has no tags."""
    if not isinstance(document, dict):
        return {}
    if isinstance(document.get("tasks"), list):
        return {_MAIN_TAG: document["tasks"]}
    tagged = {tag: each for tag, each in document.items() if isinstance(each, dict)}
    return {tag: each["tasks"] for tag, each in tagged.items() if "tasks" in each}


def read(source: Source) -> list[Item]:
    tags = _tags(documents.json_in(source.path))
    found = []
    for number, (tag, tasks) in enumerate(tags.items(), 1):
        prefix = "TM-" if tag == _MAIN_TAG else f"TM-{tag}-"
        milestone = str(number) if len(tags) > 1 else ""
        for task in documents.objects(tasks, "tasks", source.path):
            items = _with_its_subtasks(task, prefix, source)
            found += [replace(each, milestone=milestone, origin=source.name) for each in items]
    return found


def _with_its_subtasks(task: Mapping[str, Any], prefix: str, source: Source) -> Iterator[Item]:
    number = text(task, "id")
    depends = tuple(prefix + each for each in words(task, "dependencies"))
    yield replace(_item(prefix + number, task), depends=depends)

    subtasks = documents.objects(task.get("subtasks"), "subtasks", source.path)
    siblings = {text(each, "id") for each in subtasks if "." not in text(each, "id")}

    def in_full(name: str) -> str:
        """A plain number means a sibling, if there is one."""
        return f"{prefix}{number}.{name}" if name in siblings else prefix + name

    for subtask in subtasks:
        depends = tuple(map(in_full, words(subtask, "dependencies")))
        item = _item(in_full(text(subtask, "id")), subtask)
        yield replace(item, depends=depends, parent=prefix + number)


def _item(name: str, task: Mapping[str, Any]) -> Item:
    details = paragraphs(
        text(task, "description"),
        text(task, "details"),
        labelled("How to test it", task, "testStrategy"),
    )
    title = text(task, "title") or text(task, "description")
    item = Item(name, title, priority=text(task, "priority"), details=details)
    return item.with_status(text(task, "status"))
