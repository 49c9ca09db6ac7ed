"""followups.md: deferred work and questions for a person. Text in any other shape is left alone."""

import re
from dataclasses import dataclass

from looptk.state.markdown import Markdown, inert, labelled, without_references

SKELETON = b"# Followups\n\n## Open\n\n## Resolved\n"
SEVERITIES = ("P0", "P1", "P2", "P3")
HEADING = r"(?i) {0,3}###\s+F(\d{1,9})\b\s*[—–:.-]*\s*(.*)"
"""An item's heading, with its number and its title."""
PARKED = " (parked)"

_LONGEST_HEADING = 200
_ANY_HEADING = r" {0,3}#{1,3}\s"
_SECTION = r" {0,3}#{1,2}\s+(.*)"
_FILLER_IN_A_SECTION_NAME = r"\(.*\)|\b(?:items|followups|follow-ups)\b|[\W\d_]"
_CLOSED_SECTIONS = ("resolved", "closed", "done")
_PLACEHOLDER = r"(?i)[\s*_(]*none(?: yet)?[\s*_).]*"
_SEVERITY = r"(?i)\bP[0-3]\b"


@dataclass(frozen=True)
class Followup:
    title: str
    severity: str = "P2"
    source: str = ""
    why: str = ""
    resolves_when: str = ""
    notes: str = ""
    number: int = 0
    is_open: bool = True
    line: int = 0

    @property
    def id(self) -> str:
        return f"F{self.number}"

    @property
    def parks(self) -> str | None:
        """The task that waits for this."""
        if not self.source.endswith(PARKED):
            return None
        return without_references(self.source.removesuffix(PARKED).replace("\\<", "<"))

    def repeats(self, other: "Followup") -> bool:
        """Return whether the titles are the same, bar spacing and case, and any parked task too."""
        if self.parks != other.parks:
            return False
        mine = _comparable(self.title)
        theirs = _comparable(other.title)
        if mine == theirs:
            return True
        # An item with no Full title field has only as much of a long title as its heading holds.
        if mine == _comparable(_heading_for(other.title)):
            return True
        return theirs == _comparable(_heading_for(self.title))


def source_that_parks(task: str) -> str:
    """Spell a task's id so that it is read back whole, whatever is in it."""
    at_risk = r"[^ -~]|(?<= ) |&(?=#)|[*\\]"
    return re.sub(at_risk, lambda found: _reference_to(found[0]), task) + PARKED


def _reference_to(character: str) -> str:
    return character if character.isalnum() else f"&#{ord(character)};"


def _heading_for(title: str) -> str:
    return inert(title, _LONGEST_HEADING)


def _in_full(title: str) -> str:
    return inert(title, width=0)


def _comparable(title: str) -> str:
    """Return a spelling that a title has both before it is written and when it is read back."""
    words = without_references(_in_full(title)).split()
    return " ".join(words).casefold()


class _Layout:
    """Where the file's sections and items are."""

    def __init__(self, data: bytes | None, name: str) -> None:
        self.text = Markdown(data or SKELETON, name)
        self.sections: dict[str, range] = {}
        self.items: list[tuple[Followup, range]] = []
        self._prose = dict(self.text.prose())

        for span in self._spans(_SECTION):
            self.sections.setdefault(_section_name(self.text[span.start]), span)
        is_open = True
        for span in self._spans(_ANY_HEADING):
            line = self.text[span.start]
            heading = re.match(HEADING, line)
            if heading:
                self.items.append((self._item(heading, span, is_open), span))
            elif re.match(_SECTION, line):
                is_open = _section_name(line) not in _CLOSED_SECTIONS

    def _spans(self, heading: str) -> list[range]:
        """Return the lines from each heading that matches up to the next."""
        starts = [index for index, line in self._prose.items() if re.match(heading, line)]
        ends = [*starts[1:], len(self.text)]
        return [range(start, end) for start, end in zip(starts, ends, strict=False)]

    def _fields(self, span: range) -> dict[str, str]:
        """Return an item's values by label. A value may wrap, and only a label's first counts."""
        fields: dict[str, str] = {}
        continuing = None
        for index in span[1:]:
            line = self._prose.get(index, "")
            field = labelled(line)
            if field and field.label not in fields:
                fields[field.label] = field.value
                continuing = field.label
            elif continuing and line.strip() and not field:
                fields[continuing] = f"{fields[continuing]} {line.strip()}".strip()
            else:
                continuing = None
        return fields

    def _item(self, heading: re.Match[str], span: range, is_open: bool) -> Followup:
        fields = self._fields(span)
        title = heading[2].strip()
        # A heading that a person has reworded no longer stands for the full title.
        if title.endswith("…"):
            title = fields.get("full title") or title
        severity = re.search(_SEVERITY, fields.get("severity", ""))
        return Followup(
            title=title,
            severity=severity[0].upper() if severity else "",
            source=fields.get("source", ""),
            why=fields.get("why deferred", ""),
            resolves_when=fields.get("resolves when", ""),
            notes=fields.get("notes", ""),
            number=int(heading[1]),
            is_open=is_open,
            line=span.start + 1,
        )

    def span_of_open_item(self, number: int) -> range | None:
        for item, span in self.items:
            if item.number == number and item.is_open:
                return span
        return None

    def append(self, section: str, lines: list[str]) -> None:
        """Add lines at the end of a section, which is made if need be."""
        span = self.sections.get(section.lower())
        if span is None:
            self._add_section(section, lines)
            return
        filled = [index for index in span if self.text[index].strip()]
        last = filled[-1]
        if len(filled) == 2 and re.fullmatch(_PLACEHOLDER, self.text[last]):
            self.text.remove(last, last + 1)
            self.text.paragraph(last, lines)
        else:
            self.text.paragraph(last + 1, lines)

    def _add_section(self, section: str, lines: list[str]) -> None:
        position = len(self.text)
        if section == "Open" and "resolved" in self.sections:
            position = self.sections["resolved"].start
        self.text.paragraph(position, [f"## {section}", "", *lines])


def _section_name(heading: str) -> str:
    """Return `open` for `## Open`, `## Open items (3)` and the like."""
    return re.sub(_FILLER_IN_A_SECTION_NAME, "", heading.lower())


def read(data: bytes | None, name: str) -> list[Followup]:
    """Return the file's items, open and resolved."""
    if not data:
        return []
    return [item for item, _ in _Layout(data, name).items]


def add(data: bytes | None, name: str, number: int, title: str, fields: dict[str, str]) -> bytes:
    """Return the file with a new item under Open, unless it has one with that number."""
    layout = _Layout(data, name)
    if any(item.number == number for item, _ in layout.items):
        return bytes(layout.text)
    lines = [f"### F{number} — {_heading_for(title)}"]
    if _heading_for(title) != _in_full(title):
        lines.append(f"**Full title:** {_in_full(title)}")
    for label, value in fields.items():
        lines.append(f"**{label}:** {inert(value)}".rstrip())
    layout.append("Open", lines)
    return bytes(layout.text)


def resolve(data: bytes | None, name: str, number: int, how: str) -> bytes | None:
    """Move an item, with whatever a person wrote in it, under Resolved."""
    before = _Layout(data, name)
    span = before.span_of_open_item(number)
    if span is None:
        return data
    lines = [before.text[index] for index in span]
    while not lines[-1].strip():
        lines.pop()
    before.text.remove(span.start, span.stop)

    after = _Layout(bytes(before.text), name)
    after.append("Resolved", [*lines, f"**Resolved:** {inert(how)}"])
    return bytes(after.text)
