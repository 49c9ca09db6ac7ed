"""The boxes of a Markdown checklist, each with what is written under it."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from looptk.commands.importing import documents
from looptk.commands.importing.items import OPTIONAL, Item
from looptk.state.requirements import Status
from looptk.text import digest

_BOX = r"""(?x)
    [\s>]* (?: [-*+] | \d+[.)] | \#+ )? \s* (?: \*\* )?
    \[ \s* (?P<tick> [xX] | [^\]\w\s]? ) \s* \]
    (?P<star> \\?\* (?=\s) )? (?! [(\[:] ) \s* (?P<words> \S.* )
"""
_REST_OF_ITS_LINE = r"\s+(?![-*+]\s|\d+[.)]\s)\S"
_HEADING = r"(?P<hashes>#{1,6})\s+(?P<words>.*)"
_ITEM_WITH_AN_ID = r"[*`]*([A-Z][A-Z0-9]*(?:-[A-Z0-9]+)*-\d+)[*`]*(?::[*`]*| [—–-]) +(.+)"
_CRITERIA = r"(?i)\W*(?:acceptance|success|exit) criteria|\W*definition of done"
_DONE = ("x", "X", "✓", "✔", "✅")
_UNDER_WAY = ("-", "/")


@dataclass(eq=False)
class Box:
    text: str
    tick: str
    is_optional: bool
    indent: int
    headings: tuple[str, ...]
    """Those that it is under, the nearest first."""
    inside: "Box | None"
    """The box under which it is indented."""
    lines: list[str] = field(default_factory=list)
    """What is indented under it, other boxes aside."""
    is_a_criterion: bool = False
    is_hidden: bool = False
    plain_id: str = ""
    plain_text: str = ""

    @property
    def details(self) -> str:
        return textwrap.dedent("\n".join(self.lines)).strip("\n")

    def as_item(self, name: str, text: str) -> Item:
        status = Status.MISSING
        set_aside = ""
        if self.tick in _DONE:
            status = Status.COMPLETE
        elif self.is_optional:
            set_aside = OPTIONAL
        elif self.text.startswith("~~"):
            set_aside = "struck out"
        elif self.tick in _UNDER_WAY:
            status = Status.PARTIAL
        elif self.tick.strip():
            set_aside = "deferred" if self.tick == "~" else f"its box has a {self.tick} in it"
        left_out = "is in a comment" if self.is_hidden else ""
        return Item(
            name, text, status, set_aside, left_out, details=self.details, former_id=self.plain_id
        )

    def as_no_task(self, why: str) -> Item:
        return Item("", self.text, left_out=why, former_id=self.plain_id)


def in_file(path: Path) -> list[Box]:
    text = documents.markdown(path)
    prose = dict(text.prose())
    found: list[Box] = []
    headings: dict[int, str] = {}
    around: list[Box] = []
    criteria_from = None
    hidden = _commented_out(str(text))
    for index in range(len(text)):
        line = text[index].replace("\xa0", " ")
        indent = len(re.sub(r"\S.*", "", line.expandtabs(4)))
        if line.strip():
            around = [each for each in around if each.indent < indent]
        box = re.match(_BOX, line) if index in prose else None
        heading = re.match(_HEADING, line) if index in prose else None
        if box:
            inside = around[-1] if around else None
            nearest_first = tuple(reversed(headings.values()))
            new = Box(
                box["words"].strip(), box["tick"], bool(box["star"]), indent, nearest_first, inside
            )
            new.is_a_criterion = criteria_from is not None and indent >= criteria_from
            if not new.is_a_criterion:
                criteria_from = None
            new.is_hidden = index in hidden
            found.append(new)
            around.append(new)
            continue
        if heading:
            depth = len(heading["hashes"])
            headings = {level: words for level, words in headings.items() if level < depth}
            headings[depth] = heading["words"]
            criteria_from = None
        if re.match(_CRITERIA, line):
            criteria_from = max(indent, around[-1].indent + 1) if around else 0
        if around:
            _add_line(around[-1], line)
    _give_plain_ids(found, path)
    return found


def _commented_out(text: str) -> set[int]:
    """Return the index of each line that begins inside an HTML comment."""
    lines: set[int] = set()
    for comment in re.finditer(r"(?ms)^[ \t]*<!--.*?(?:-->|\Z)", text):
        first = text.count("\n", 0, comment.start()) + 1
        lines.update(range(first, first + comment[0].count("\n")))
    return lines


def _add_line(box: Box, line: str) -> None:
    if not box.lines and re.match(_REST_OF_ITS_LINE, line) and "```" not in line:
        box.text = f"{box.text} {line.strip()}"
    else:
        box.lines.append(line)


def _give_plain_ids(boxes: list[Box], path: Path) -> None:
    """An id that is made from the words, and not the position, survives reordering and ticking."""
    prefix = "-".join(re.findall(r"[A-Z0-9]+", path.stem.upper()))[:20].strip("-") or "TASK"
    seen = Counter[str]()
    for box in boxes:
        named = re.fullmatch(_ITEM_WITH_AN_ID, box.text)
        words = " ".join(box.text.lower().split())
        seen[words] += 1
        box.plain_id = named[1] if named else f"{prefix}-{digest(words, seen[words])[:8]}"
        box.plain_text = named[2] if named else box.text


def fold_into_its_task(box: Box) -> Item:
    """Make a box one of the details of the box around it, and return it as left out."""
    outer = box.inside
    while outer and outer.inside and outer.is_a_criterion:
        outer = outer.inside
    if not outer:
        return box.as_no_task("is an acceptance criterion")
    outer.lines += [f"{' ' * box.indent}- {box.text}", *box.lines]
    return box.as_no_task("is a detail of the task above it")
