"""The tasks.md of Kiro and of OpenSpec, whose boxes have outline numbers: `2.` and `2.1`."""

import re
from dataclasses import replace

from looptk.commands.importing import boxes
from looptk.commands.importing.boxes import Box
from looptk.commands.importing.items import Item, Source, paragraphs

_TASK = r"\**(?P<number>\d{1,4}(?:\.\d{1,4}[a-z]?)+|\d{1,4}[a-z]?(?=\.))\.?\**\s+(?P<text>.+)"
_BESIDE_IT = ("requirements.md", "proposal.md", "design.md")


def is_meant(found: list[Box]) -> bool:
    outermost = [box for box in found if not box.inside]
    return 2 * len([box for box in outermost if re.match(_TASK, box.text)]) > len(outermost)


def read(source: Source) -> list[Item]:
    found = boxes.in_file(source.path)
    unnumbered = [box for box in reversed(found) if not re.match(_TASK, box.text)]
    details = {
        box: boxes.fold_into_its_task(box) for box in unnumbered if box.inside or box.is_a_criterion
    }
    return [details.get(box) or _item(box, source) for box in found]


def _item(box: Box, source: Source) -> Item:
    is_of_a_feature = source.path.name == "tasks.md" and source.path.parent != source.home
    feature = source.path.parent.name if is_of_a_feature else ""
    prefix = feature or source.path.stem.upper()
    task = re.match(_TASK, box.text)
    item = box.as_item(box.plain_id, box.plain_text)
    if task:
        outer = task["number"].rpartition(".")[0]
        item = box.as_item(f"{prefix}-{task['number']}", task["text"])
        item = replace(
            item, parent=f"{prefix}-{outer}" if outer else "", is_only_a_title=not box.details
        )
    return replace(
        item,
        milestone=feature,
        details=paragraphs(item.details, _where(box, source)),
        origin=source.name,
    )


def _where(box: Box, source: Source) -> str:
    words = f"From {source.name}" + "".join(f", under: {each}" for each in box.headings[:1])
    beside = [name for name in _BESIDE_IT if source.path.with_name(name).is_file()]
    return f"{words}. Beside it: {', '.join(beside)}" if beside else words
