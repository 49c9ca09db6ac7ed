"""Ralph's prd.json, with its `userStories`."""

import math
from collections.abc import Mapping
from typing import Any

from looptk.commands.importing import documents
from looptk.commands.importing.documents import labelled, text, words
from looptk.commands.importing.items import Item, Source, paragraphs
from looptk.state.requirements import Status, known_priority
from looptk.text import digest


def is_meant(document: object) -> bool:
    return isinstance(document, dict) and "userStories" in document


def read(source: Source) -> list[Item]:
    document = documents.json_in(source.path)
    stories = documents.objects(document["userStories"], "userStories", source.path)
    # The file is written anew for each feature, with the same ids.
    origin = f"{source.name} {text(document, 'branchName')}".strip()
    return [_item(story, origin) for story in sorted(stories, key=_place)]


def _place(story: Mapping[str, Any]) -> float:
    """A story's priority is its place in the order, 1 being the first."""
    priority = text(story, "priority")
    return float(priority) if priority.replace(".", "", 1).isdecimal() else math.inf


def _item(story: Mapping[str, Any], origin: str) -> Item:
    title = text(story, "title") or text(story, "description")
    priority = text(story, "priority")
    return Item(
        id=text(story, "id") or f"US-{digest(title)[:8]}",
        text=title,
        status=Status.COMPLETE if text(story, "passes").lower() == "true" else Status.MISSING,
        priority="" if known_priority(priority) is None else priority,
        details=paragraphs(
            text(story, "description"),
            labelled("Acceptance criteria", story, "acceptanceCriteria"),
            text(story, "notes"),
        ),
        depends=(*words(story, "dependsOn"), *words(story, "dependencies")),
        origin=origin,
    )
