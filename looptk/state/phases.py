"""rexyMCP's milestone folders and Markdown checklists: read leniently, and changed one line or cell at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from looptk.state.markdown import Markdown, inert, labelled
from looptk.text import slug

ROOT = "docs/dev/milestones"
ID = r"\d+[a-z]?(?:-(?:[ivx]+|[a-z])\b)*"
FINISHED = ("done", "complete", "completed")
_UNVERIFIED = ("open", "acknowledged", "fixed")
_CELL = r"(?:\\.|[^|\\])*"


@dataclass(frozen=True)
class Phase:
    id: str
    title: str
    status: str
    file: str = ""
    """The document's name in its folder."""
    depends: str = ""


@dataclass(frozen=True)
class Item:
    text: str
    done: bool
    headings: tuple[str, ...]
    """The headings that it is under, the nearest first."""


class _Text(Markdown):
    def rewrite(self, index: int, start: int, end: int, words: str) -> None:
        """Unlike `replace`, this keeps the line's own end, or its lack of one."""
        self._lines[index] = self._lines[index][:start] + words + self._lines[index][end:]

    def field(self, label: str) -> tuple[int, str] | None:
        return next(
            (
                (n, found[1])
                for n, line in self.prose()
                if (found := labelled(line)) and found[0] == label
            ),
            None,
        )


def is_document(file: str) -> bool:
    return bool(re.fullmatch(r"phase-[^/]+\.md", file))


def milestone_number(folder: str) -> int | None:
    return int(found[1]) if (found := re.match(r"M(\d{1,9})(?:[-_ ]|\Z)", folder)) else None


def _first_word(value: str) -> str:
    found = re.search(r"in[ _]progress|[a-z]+(?:-[a-z]+)*", value.lower())
    return re.sub("[ _]", "-", found[0]) if found else ""


def status(data: bytes, name: str) -> str:
    return _first_word(found[1]) if (found := _Text(data, name).field("status")) else ""


def document(data: bytes, name: str) -> Phase:
    text, file = _Text(data, name), name.rpartition("/")[2]
    stem = file.removeprefix("phase-").removesuffix(".md")
    title = next((line[2:].strip() for _, line in text.prose() if line.startswith("# ")), "")
    titled = re.match(r"(?i)(?:M\d+\W+)?phase[- ]([^\s:—–]+)[\s:—–-]*(.*)", title)
    # The file's name does not show where the id ends, and the title alone could name any path.
    if titled and f"{stem.lower()}-".startswith(f"{(said := titled[1].rstrip('.')).lower()}-"):
        phase = stem[: len(said)]
    else:
        phase = (
            found[0] if (found := re.match(r"\d+[a-z]?(?:-[ivx]+(?:-[a-z])?)?\b", stem)) else stem
        )
    depends = text.field("depends on")
    return Phase(
        phase,
        (titled[2] if titled else title) or stem,
        status(data, name),
        file,
        depends[1] if depends else "",
    )


def _cells(line: str) -> list[re.Match[str]]:
    cells = list(re.finditer(rf"(?:^\s*\|?|\|)({_CELL})", line))
    return cells[:-1] if not cells[-1][1].strip() else cells


def _rows(text: Markdown) -> Iterator[tuple[Phase, int, tuple[int, int] | None]]:
    """Each row of the phase table, its line, and where its Status cell is."""
    prose, section = dict(text.prose()), ""
    tables: list[tuple[str, int, list[str]]] = []
    for n, line in prose.items():
        if re.match(r"#{1,2}\s", line):
            section = line.strip("# ").lower()
        elif "|" in line and re.fullmatch(r"[\s|:]*-[\s|:-]*", prose.get(n + 1, "")):
            header = [cell[1].strip(" \t*_`").lower() for cell in _cells(line)]
            if "status" in header[1:] and "phase" in header[:2]:
                tables.append((section, n + 2, header))
    for _, n, header in [table for table in tables if table[0].startswith("phases")] or tables[:1]:
        column = header.index("status")
        while "|" in (line := prose.get(n, "")):
            cells = _cells(line)
            if len(cells) > 1 and (
                found := re.match(rf"(?i)[\s*_`~\[]*(?:phase[- ])?({ID})\b", cells[0][1])
            ):
                link = re.search(r"\]\((?:\./)?(phase-[^/)]+\.md)\)", line)
                title = re.sub(r"\(?\[[^\]]*\.md`?\]\([^)]*\)\)?", "", cells[1][1])
                title = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", title).replace("\\|", "|").strip()
                cell = cells[column] if column < len(cells) else None
                phase = Phase(
                    found[1].lower(),
                    title,
                    _first_word(cell[1]) if cell else "",
                    link[1] if link else "",
                )
                yield phase, n, cell.span(1) if cell else None
            n += 1


def table(data: bytes | None, name: str) -> list[Phase]:
    return [phase for phase, _, _ in _rows(Markdown(data or b"", name))]


def checklist(data: bytes, name: str) -> list[Item]:
    items, headings, wraps = list[Item](), dict[int, str](), False
    for _, line in Markdown(data, name).prose():
        if box := re.match(r"\s*(?:[-*+]|\d+[.)])\s+\[([ xX])\]\s+(\S.*)", line):
            items.append(Item(box[2].strip(), box[1] != " ", tuple(reversed(headings.values()))))
        elif wraps and re.match(r"\s+(?![-*+]\s|\d+[.)]\s)\S", line):
            items[-1] = Item(f"{items[-1].text} {line.strip()}", items[-1].done, items[-1].headings)
            continue
        elif heading := re.match(r"(#{1,6})\s+(.*)", line):
            depth = len(heading[1])
            headings = {level: words for level, words in headings.items() if level < depth} | {
                depth: heading[2]
            }
        wraps = bool(box)
    return items


def bug_number(file: str, phase: str) -> int | None:
    """None if the file is not a bug report on this phase."""
    found = re.fullmatch(rf"bug-(?:phase-)?{re.escape(phase)}-(\d{{1,9}})\.md", file)
    return int(found[1]) if found else None


def file_name(phase: str, title: str) -> str:
    return (
        "-".join(["phase", slug(phase), *re.findall(r"[a-z0-9]{2,20}", title.lower())[:5]]) + ".md"
    )


def set_status(data: bytes | None, name: str, value: str) -> bytes | None:
    """The old value's note goes with it, since it explains a status that no longer holds."""
    if (
        not data
        or not (found := (text := _Text(data, name)).field("status"))
        or _first_word(found[1]) == value
    ):
        return data
    index, note = found
    end, last = len(text[index].rstrip()), index + 1
    while (
        note.count("(") > note.count(")")
        and text[last].strip()
        and not re.match(r"#|\s*\*\*[\w ]+:", text[last])
    ):
        note, last = note + text[last], last + 1
    if note.count("(") == note.count(")"):
        text.replace(index + 1, last, [])
    closing = "**" if text[index].count("**") == 2 and found[1].endswith("**") else ""
    text.rewrite(index, end - len(found[1]), end, ("" if found[1] else " ") + value + closing)
    return bytes(text)


def log(data: bytes | None, name: str, day: str, how: str) -> bytes | None:
    if not data:
        return data
    text = _Text(data, name)
    entry = [f"### Update — {day} (complete)", "", f"**Summary:** {inert(how)}".rstrip()]
    if any(
        [text[n], text[n + 1], text[n + 2]] == [entry[0], "", text._held(entry[2])]
        for n in range(len(text))
    ):
        return data
    sections = [(n, line) for n, line in text.prose() if re.match(r"#{1,2}\s", line)]
    start = next((n for n, line in sections if re.match(r"(?i)##\s+update log\b", line)), None)
    if start is None:
        text.paragraph(len(text), ["## Update Log", "", *entry])
    else:
        text.paragraph(next((n for n, _ in sections if n > start), len(text)), entry)
    return bytes(text)


def set_cell(data: bytes | None, name: str, phase: str, value: str) -> bytes | None:
    if not data:
        return data
    text = _Text(data, name)
    for row, index, span in list(_rows(text)):
        if row.id == phase.lower() and span and row.status != value:
            text.rewrite(index, *span, f" {value} ".ljust(span[1] - span[0]))
    return bytes(text)


def verify_bug(data: bytes | None, name: str) -> bytes | None:
    return (
        set_status(data, name, "verified") if data and status(data, name) in _UNVERIFIED else data
    )


def file_bug(
    data: bytes | None, name: str, phase: str, number: int, day: str, findings: list[str]
) -> bytes:
    if data is not None:
        return data
    paragraphs = [
        f"# Bug {number} on phase-{inert(phase)}: {inert(findings[0], 80)}",
        f"**Severity:** major\n**Status:** open\n**Filed:** {day}",
        "## What's wrong",
        # The leading word keeps a finding from being read as a heading, a fence or a field.
        "\n".join(f"- Finding {n}: {inert(finding)}" for n, finding in enumerate(findings, 1)),
        "## Verification",
        "- [ ] The phase lands through its gates and its review.",
    ]
    return ("\n\n".join(paragraphs) + "\n").encode()
