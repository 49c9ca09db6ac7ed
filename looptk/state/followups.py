"""followups.md: deferred work and questions for a person. Text in any other shape is left alone."""

import re
from dataclasses import dataclass

from looptk.state.markdown import Markdown, inert, labelled

SKELETON = b"# Followups\n\n## Open\n\n## Resolved\n"
SEVERITIES = ("P0", "P1", "P2", "P3")
HEADING = r"(?i) {0,3}###\s+F(\d{1,9})\b\s*[—–:.-]*\s*(.*)"
PARKED = " (parked)"
_SECTION = r" {0,3}#{1,2}\s+(.*)"
_PLACEHOLDER = r"(?i)[\s*_(]*none(?: yet)?[\s*_).]*"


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
        return (
            self.source.removesuffix(PARKED).replace("\\<", "<")
            if self.source.endswith(PARKED)
            else None
        )

    def repeats(self, other: "Followup") -> bool:
        def gist(item: Followup) -> list[str]:
            return re.findall(r"\w+", inert(item.title, 200).lower())

        return gist(self) == gist(other) and self.parks == other.parks


class _Layout:
    def __init__(self, data: bytes | None, name: str) -> None:
        self.text = Markdown(data or SKELETON, name)
        self.sections: dict[str, range] = {}
        self.items: list[tuple[Followup, range]] = []
        prose = list(self.text.prose())
        self._prose = dict(prose)
        headings = [(n, line) for n, line in prose if re.match(r" {0,3}#{1,3}\s", line)]
        self._starts = [n for n, line in headings if re.match(_SECTION, line)]
        section = ""
        for (start, line), (end, _) in zip(
            headings, [*headings, (len(self.text), "")][1:], strict=True
        ):
            if found := re.match(_SECTION, line):
                section = re.sub(
                    r"\(.*\)|\b(?:items|followups|follow-ups)\b|[\W\d_]", "", found[1].lower()
                )
                last = next((n for n in self._starts if n > start), len(self.text))
                self.sections.setdefault(section, range(start, last))
            elif found := re.match(HEADING, line):
                is_open = section not in ("resolved", "closed", "done")
                self.items.append(
                    (self._item(found, range(start, end), is_open), range(start, end))
                )

    def _item(self, heading: re.Match[str], span: range, is_open: bool) -> Followup:
        fields: dict[str, str] = {}
        current = None
        for line in (self._prose.get(n, "") for n in span[1:]):
            if field := labelled(line):
                current = None if field[0] in fields else field[0]
                fields.setdefault(*field)
            elif current and line.strip():
                fields[current] = f"{fields[current]} {line.strip()}".strip()
            else:
                current = None
        severity = re.search(r"(?i)\bP[0-3]\b", fields.get("severity", ""))
        return Followup(
            title=heading[2].strip(),
            severity=severity[0].upper() if severity else "",
            source=fields.get("source", ""),
            why=fields.get("why deferred", ""),
            resolves_when=fields.get("resolves when", ""),
            notes=fields.get("notes", ""),
            number=int(heading[1]),
            is_open=is_open,
            line=span.start + 1,
        )

    def append(self, section: str, lines: list[str]) -> bytes:
        span = self.sections.get(section.lower())
        if span is None:
            later = self.sections.get("resolved") if section == "Open" else None
            self.text.paragraph(
                later.start if later else len(self.text), [f"## {section}", "", *lines]
            )
            return bytes(self.text)
        filled = [n for n in span if self.text[n].strip()]
        if len(filled) == 2 and re.fullmatch(_PLACEHOLDER, self.text[filled[1]]):
            self.text.replace(filled[1], filled[1] + 1, [])
            self.text.paragraph(filled[1], lines)
        else:
            self.text.paragraph(filled[-1] + 1, lines)
        return bytes(self.text)


def read(data: bytes | None, name: str) -> list[Followup]:
    return [item for item, _ in _Layout(data, name).items] if data else []


def add(data: bytes | None, name: str, number: int, title: str, fields: dict[str, str]) -> bytes:
    layout = _Layout(data, name)
    if any(item.number == number for item, _ in layout.items):
        return bytes(layout.text)
    lines = [f"**{label}:** {inert(value)}".rstrip() for label, value in fields.items()]
    return layout.append("Open", [f"### F{number} — {inert(title, 200)}", *lines])


def resolve(data: bytes | None, name: str, number: int, how: str) -> bytes | None:
    """Move an item, with whatever a person wrote in it, under Resolved."""
    layout = _Layout(data, name)
    span = next(
        (span for item, span in layout.items if item.number == number and item.is_open), None
    )
    if span is None:
        return data
    lines = [layout.text[n] for n in span]
    while not lines[-1].strip():
        lines.pop()
    layout.text.replace(span.start, span.stop, [])
    return _Layout(bytes(layout.text) or SKELETON, name).append(
        "Resolved", [*lines, f"**Resolved:** {inert(how)}"]
    )
