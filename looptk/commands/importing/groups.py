"""An item that is made up of others gets no row. Its parts take on what it says."""

from collections import defaultdict
from dataclasses import replace

from looptk.commands.importing.items import OPTIONAL, Item, paragraphs
from looptk.state.requirements import Status
from looptk.text import clip

_LONGEST_SHARED_DETAILS = 4000


def resolved(items: list[Item]) -> list[Item]:
    by_id = {item.id: item for item in reversed(items) if not item.left_out}
    parts = defaultdict(list)
    for item in by_id.values():
        parts[item.parent].append(item)
    groups = {name for name, item in by_id.items() if _is_a_group(item, parts[name])}
    above = {name: _above(item, by_id) for name, item in by_id.items()}
    tasks_in = defaultdict(list)
    for name in reversed(by_id):
        for group in above[name] if name not in groups else ():
            tasks_in[group.id].append(name)

    def expanded(item: Item) -> Item:
        own_groups = {each.id for each in above[item.id]}
        names = [name for each in (item, *above[item.id]) for name in each.depends]
        outside = [name for name in names if name not in own_groups]
        tasks = [
            task for name in outside for task in (tasks_in[name] if name in groups else [name])
        ]
        return replace(item, depends=tuple(dict.fromkeys(tasks)))

    found = []
    for item in items:
        if item.left_out:
            found.append(item)
        elif item is by_id[item.id] and item.id in groups and tasks_in[item.id]:
            found.append(replace(item, left_out="is a title for its parts, which have the rows"))
        else:
            found.append(_as_a_part_of(above[item.id], expanded(item)))
    return found


def _is_a_group(item: Item, parts: list[Item]) -> bool:
    """An open item has work of its own left if its parts are all done, or all optional."""
    needed = [each for each in parts if each.set_aside != OPTIONAL]
    are_all_done = all(each.status is Status.COMPLETE for each in needed)
    has_work_left = are_all_done and item.status is not Status.COMPLETE
    return bool(needed) and (item.is_only_a_title or not has_work_left)


def _above(item: Item, by_id: dict[str, Item]) -> list[Item]:
    """Return the items that this is a part of, the nearest first."""
    chain = [item]
    while chain[-1].parent in by_id and by_id[chain[-1].parent] not in chain:
        chain.append(by_id[chain[-1].parent])
    return chain[1:]


def _as_a_part_of(groups: list[Item], item: Item) -> Item:
    for group in groups:
        # A title may be ticked, or an epic closed, while a part is still open.
        is_over = group.status is Status.COMPLETE and not group.is_only_a_title
        over = f"it is open, and {group.id} is done" if is_over else ""
        shared = (
            "" if group.details in item.details else clip(group.details, _LONGEST_SHARED_DETAILS)
        )
        item = replace(
            item,
            set_aside=item.set_aside or group.set_aside or over,
            priority=item.priority or group.priority,
            milestone=item.milestone or group.milestone,
            details=paragraphs(
                item.details, f"This is one part of {group.id}: {group.text}", shared
            ),
        )
    return item
