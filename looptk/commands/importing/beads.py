"""The issues.jsonl of beads: one issue a line."""

import datetime
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from looptk.commands.importing import documents
from looptk.commands.importing.documents import labelled, text
from looptk.commands.importing.items import Item, Source, paragraphs
from looptk.errors import FileError
from looptk.state.requirements import Status


def read(source: Source) -> list[Item]:
    lines = documents.markdown(source.path)
    issues = []
    for index in range(len(lines)):
        if lines[index].strip():
            issue = documents.parsed(lines[index], source.path, index + 1)
            if not isinstance(issue, dict):
                raise FileError(str(source.path), index + 1, "must be one JSON object. Fix it.")
            issues.append(issue)
    # The file is in the order of the ids, which are hashes.
    issues.sort(key=lambda issue: text(issue, "created_at"))
    items = [_item(issue, source) for issue in issues]
    epics = {item.id for item in items if item.is_only_a_title}
    parents = {item.parent for item in items if not item.left_out}
    return [_placed(item, epics, parents) for item in items]


def _item(issue: Mapping[str, Any], source: Source) -> Item:
    name = text(issue, "id")
    if not name or text(issue, "_type") not in ("", "issue"):
        return Item("", text(issue, "title") or text(issue, "key"), left_out="is no issue")
    if text(issue, "status") == "tombstone":
        return Item(name, text(issue, "title"), left_out="was deleted")
    links = documents.objects(issue.get("dependencies"), "dependencies", source.path)

    def linked(*kinds: str) -> tuple[str, ...]:
        return tuple(text(each, "depends_on_id") for each in links if text(each, "type") in kinds)

    item = Item(
        id=name,
        text=text(issue, "title"),
        priority=f"P{text(issue, 'priority')}",
        category=text(issue, "issue_type"),
        details=paragraphs(
            text(issue, "description"),
            labelled("Design", issue, "design"),
            labelled("Acceptance criteria", issue, "acceptance_criteria"),
            text(issue, "notes"),
        ),
        depends=linked("blocks", ""),
        parent="".join(linked("parent-child", "parent_child")[:1]),
        is_only_a_title=text(issue, "issue_type") == "epic",
        origin="beads",
    ).with_status(text(issue, "status"))
    until = text(issue, "defer_until")[:10]
    if until > datetime.date.today().isoformat():
        return replace(item, set_aside=f"deferred until {until}")
    return item


def _placed(item: Item, epics: set[str], parents: set[str]) -> Item:
    """Only an epic is made up of its children. One with none is too large to hand out."""
    if item.parent not in epics:
        item = replace(item, parent="")
    if item.id in epics - parents and item.status is not Status.COMPLETE:
        item = replace(item, set_aside=item.set_aside or "an epic that has no tasks yet")
    return item
