"""spec-kit's tasks.md: `- [ ] T003 [P] [US1] Fill the pond (depends on T001)`."""

import re
from dataclasses import replace

from looptk.commands.importing import boxes, checklist
from looptk.commands.importing.boxes import Box
from looptk.commands.importing.items import Item, Source, paragraphs
from looptk.state.requirements import milestone_of

_TASK = r"[*`\[]*(?P<id>T\d{1,4}(?:\.\d+|[a-z])?)\b[*`\]:.]*\s+(?P<text>.+)"
_TAGS = r"^(?:[*`]*\[(?:P|US\d+)\][*`]*\s*)+"
_DEPENDS = r"(?i)\bdepends? on[:*_]* ((?:T\d[\w.]*|[-–,&+/ ]|and\b|through\b|to\b)+)"
_ONE_OR_A_RANGE = r"(T\d+(?:\.\d+|[a-z])?)(?: ?(?:[-–]|through|to) ?(T\d+))?"


def is_meant(found: list[Box]) -> bool:
    """A closing checklist may have as many boxes as there are tasks, and more."""
    return 3 * len([box for box in found if re.match(_TASK, box.text)]) >= len(found) > 0


def read(source: Source) -> list[Item]:
    found = boxes.in_file(source.path)
    tasks = {box: task for box in found if (task := re.match(_TASK, box.text))}
    others = {box: _no_task(box) for box in reversed(found) if box not in tasks}
    ids = [task["id"] for task in tasks.values()]
    return [others.get(box) or _item(box, tasks[box], ids, source) for box in found]


def _no_task(box: Box) -> Item:
    if box.inside:
        return boxes.fold_into_its_task(box)
    return box.as_no_task("has no id, so it is taken for a check and not a task")


def _item(box: Box, task: re.Match[str], ids: list[str], source: Source) -> Item:
    is_of_a_feature = source.path.name == "tasks.md" and source.path.parent != source.home
    feature = source.path.parent.name if is_of_a_feature else ""
    prefix = f"{feature}-" if feature else ""
    item = box.as_item(prefix + task["id"], re.sub(_TAGS, "", task["text"]))
    where = f"From {source.name}" + "".join(f", under: {each}" for each in box.headings[:1])
    return replace(
        item,
        # Phases start at 1 in each feature, and so cannot be milestones.
        milestone=milestone_of(feature).cell if feature else checklist.milestone_above(box),
        details=paragraphs(item.details, where),
        depends=tuple(prefix + each for each in _dependencies(f"{box.text}\n{box.details}", ids)),
        origin=source.name,
    )


def _dependencies(text: str, ids: list[str]) -> list[str]:
    names = []
    for first, last in re.findall(_ONE_OR_A_RANGE, " ".join(re.findall(_DEPENDS, text))):
        if first in ids and last in ids:
            names += ids[ids.index(first) : ids.index(last) + 1]
        else:
            names += filter(None, [first, last])
    return names
