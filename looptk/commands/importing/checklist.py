"""Any Markdown checklist. Ralph's fix_plan.md is one, with a heading for each priority."""

import re
from dataclasses import replace

from looptk.commands.importing import boxes
from looptk.commands.importing.boxes import Box
from looptk.commands.importing.items import Item, Source
from looptk.state.requirements import Status, milestone_of, sets_aside

_MILESTONE_HEADING = r"(?i)(?:M|milestone |phase )\d"
_PRIORITY_HEADING = r"(?i)\b(critical|high|medium|low)\W+priority|\b(P[0-4])\b"
_FINISHED_HEADING = r"(?i)\W*(?:completed?|done)\W*$"


def read(source: Source) -> list[Item]:
    found = boxes.in_file(source.path)
    criteria = {box: boxes.fold_into_its_task(box) for box in found if box.is_a_criterion}
    return [criteria.get(box) or _item(box) for box in found]


def _item(box: Box) -> Item:
    item = box.as_item(box.plain_id, box.plain_text)
    is_listed_as_done = any(re.match(_FINISHED_HEADING, each) for each in box.headings)
    if is_listed_as_done and item.status is not Status.COMPLETE:
        item = replace(item, set_aside="it is listed as completed, and not ticked")
    priorities = filter(None, (re.search(_PRIORITY_HEADING, each) for each in box.headings))
    priority = next((found[1] or found[2] for found in priorities), "")
    shelved = next(filter(_sets_aside, box.headings), "")
    return replace(
        item,
        set_aside=item.set_aside or shelved,
        milestone=milestone_above(box),
        priority=priority,
        parent=box.inside.plain_id if box.inside else "",
    )


def _sets_aside(heading: str) -> bool:
    """A longer heading may only begin with such a word, as "Duplicate detection" does."""
    words = " ".join(re.findall(r"[\w'’]+", heading))
    return sets_aside(words) and bool(
        re.fullmatch(r"(?i)\w+|(?:won|on|out|not)\b.*|\w+ (?:tasks|items)", words)
    )


def milestone_above(box: Box) -> str:
    headings = (each for each in box.headings if re.match(_MILESTONE_HEADING, each))
    return milestone_of(next(headings, "")).cell
