"""rexyMCP's milestone folders.

They are read leniently, and changed one line or cell at a time.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from looptk.state import phase_table
from looptk.state.markdown import Markdown, inert, labelled
from looptk.text import slug

ROOT = "docs/dev/milestones"
ID = r"\d+[a-z]?(?:-(?:[ivx]+|[a-z])\b)*"
"""A phase's id, such as `07`, `07d` or `05a-iii`."""
FINISHED = ("done", "complete", "completed")
_UNVERIFIED = ("open", "acknowledged", "fixed")

_DOCUMENT_NAME = r"phase-[^/]+\.md"
_MILESTONE_FOLDER = r"M(\d{1,9})(?:[-_ ]|\Z)"
_STATUS_WORD = r"in[ _]progress|[a-z]+(?:-[a-z]+)*"
_DOCUMENT_TITLE = r"""(?ix)
    (?: M\d+ \W+ )? phase [-\ ]
    (?P<id> [^\s:—–]+ ) [\s:—–-]*
    (?P<words> .* )
"""
_ID_IN_A_FILE_NAME = r"\d+[a-z]?(?:-[ivx]+(?:-[a-z])?)?\b"
_WORD_FOR_A_FILE_NAME = r"[a-z0-9]{2,20}"

_ID_IN_A_CELL = rf"(?i)[\s*_`~\[]*(?:phase[- ])?({ID})\b"
_DOCUMENT_IN_A_LINK = r"\]\((?:\./)?(phase-[^/)]+\.md)\)"
_LINK_THAT_SHOWS_A_FILE_NAME = r"\(?\[[^\]]*\.md`?\]\([^)]*\)\)?"
_LINK = r"\[([^\]]*)\]\([^)]*\)"

_HEADING_OR_FIELD = r"#|\s*\*\*[\w ]+:"
_SECTION = r"#{1,2}\s"
_UPDATE_LOG = r"(?i)##\s+update log\b"


@dataclass(frozen=True)
class Phase:
    id: str
    title: str
    status: str
    file: str = ""
    """The document's name in its folder."""
    depends: str = ""


def is_document(file: str) -> bool:
    """Return whether a file is named as a phase's document is."""
    return bool(re.fullmatch(_DOCUMENT_NAME, file))


def milestone_number(folder: str) -> int | None:
    """Return the number in a folder's name like `M4-parsing`, or None for any other name."""
    found = re.match(_MILESTONE_FOLDER, folder)
    if not found:
        return None
    return int(found[1])


def bug_number(file: str, phase: str) -> int | None:
    """Return the number in a file's name, or None if it is not a bug report on this phase."""
    found = re.fullmatch(rf"bug-(?:phase-)?{re.escape(phase)}-(\d{{1,9}})\.md", file)
    if not found:
        return None
    return int(found[1])


def file_name(phase: str, title: str) -> str:
    """Return the name for a new phase's document."""
    words = re.findall(_WORD_FOR_A_FILE_NAME, title.lower())
    return "-".join(["phase", slug(phase), *words[:5]]) + ".md"


def _field(text: Markdown, label: str) -> tuple[int | None, str]:
    """Return the index of the first line with this label, if there is one, and its value."""
    for index, line in text.prose():
        field = labelled(line)
        if field and field.label == label:
            return index, field.value
    return None, ""


def _status_in(value: str) -> str:
    """Return a status without the markup or the note around it."""
    found = re.search(_STATUS_WORD, value.lower())
    if not found:
        return ""
    return found[0].replace(" ", "-").replace("_", "-")


def status(data: bytes, name: str) -> str:
    """Return the status of a phase's document or a bug report; empty if it has none."""
    _, value = _field(Markdown(data, name), "status")
    return _status_in(value)


def document(data: bytes, name: str) -> Phase:
    """Return the phase that a document describes."""
    text = Markdown(data, name)
    file = name.rpartition("/")[2]
    stem = file.removeprefix("phase-").removesuffix(".md")
    title = _title(text)
    id_in_title = None
    parts = re.match(_DOCUMENT_TITLE, title)
    if parts:
        id_in_title = parts["id"].rstrip(".")
        title = parts["words"]
    _, depends = _field(text, "depends on")
    return Phase(_id(stem, id_in_title), title or stem, status(data, name), file, depends)


def _title(text: Markdown) -> str:
    for _, line in text.prose():
        if line.startswith("# "):
            return line.removeprefix("# ").strip()
    return ""


def _id(stem: str, id_in_title: str | None) -> str:
    """Return the start of a file's name that is the phase's id.

    The name does not show where the id ends, and the title alone could name any path.
    """
    if id_in_title is not None and f"{stem}-".lower().startswith(f"{id_in_title}-".lower()):
        return stem[: len(id_in_title)]
    found = re.match(_ID_IN_A_FILE_NAME, stem)
    if not found:
        return stem
    return found[0]


def table(data: bytes | None, name: str) -> list[Phase]:
    """Return the phases that a milestone's README lists."""
    text = Markdown(data or b"", name)
    return [phase for phase, _ in _listed_phases(text)]


def _listed_phases(text: Markdown) -> Iterator[tuple[Phase, phase_table.Row]]:
    for row in phase_table.rows(text):
        if len(row.cells) < 2:
            continue
        found = re.match(_ID_IN_A_CELL, row.cells[0].text)
        if not found:
            continue
        link = re.search(_DOCUMENT_IN_A_LINK, text[row.line])
        phase = Phase(
            id=found[1].lower(),
            title=_without_links(row.cells[1].text),
            status=_status_in(row.status.text) if row.status else "",
            file=link[1] if link else "",
        )
        yield phase, row


def _without_links(cell: str) -> str:
    words = re.sub(_LINK_THAT_SHOWS_A_FILE_NAME, "", cell)
    words = re.sub(_LINK, r"\1", words)
    return words.replace("\\|", "|").strip()


def set_status(data: bytes | None, name: str, value: str) -> bytes | None:
    """Set a document's status. The old one's note goes too, since what it explains is over."""
    if not data:
        return data
    text = Markdown(data, name)
    index, old = _field(text, "status")
    if index is None or _status_in(old) == value:
        return data
    _remove_rest_of_note(text, index, old)

    line = text[index]
    new = value if old else f" {value}"
    bold_spans_the_line = line.count("**") == 2 and old.endswith("**")
    if bold_spans_the_line:
        new += "**"
    end = len(line.rstrip())
    text.rewrite(index, end - len(old), end, new)
    return bytes(text)


def _remove_rest_of_note(text: Markdown, index: int, note: str) -> None:
    """Take out the lines onto which a note in brackets wraps, if the brackets close there."""
    end = index + 1
    while note.count("(") > note.count(")"):
        line = text[end]
        if not line.strip() or re.match(_HEADING_OR_FIELD, line):
            return
        note += line
        end += 1
    if note.count("(") == note.count(")"):
        text.remove(index + 1, end)


def log(data: bytes | None, name: str, day: str, how: str) -> bytes | None:
    """Add an entry to a document's Update Log, to say how the phase was completed."""
    if not data:
        return data
    text = Markdown(data, name)
    entry = [f"### Update — {day} (complete)", "", f"**Summary:** {inert(how)}".rstrip()]
    if _has_lines(text, entry):
        return data
    end = _end_of_update_log(text)
    if end is None:
        text.paragraph(len(text), ["## Update Log", "", *entry])
    else:
        text.paragraph(end, entry)
    return bytes(text)


def _has_lines(text: Markdown, lines: list[str]) -> bool:
    stored = [text.as_stored(line) for line in lines]
    for start in range(len(text)):
        if all(text[index] == line for index, line in enumerate(stored, start)):
            return True
    return False


def _end_of_update_log(text: Markdown) -> int | None:
    """Return the index of the line after the Update Log section, or None if there is none."""
    in_the_log = False
    for index, line in text.prose():
        if in_the_log and re.match(_SECTION, line):
            return index
        if re.match(_UPDATE_LOG, line):
            in_the_log = True
    if in_the_log:
        return len(text)
    return None


def set_cell(data: bytes | None, name: str, phase: str, value: str) -> bytes | None:
    """Set a phase's Status cell in a README, and keep the cell at least as wide as it was."""
    if not data:
        return data
    text = Markdown(data, name)
    for listed, row in list(_listed_phases(text)):
        if listed.id == phase.lower() and row.status and listed.status != value:
            padded = f" {value} ".ljust(len(row.status.text))
            text.rewrite(row.line, row.status.start, row.status.end, padded)
    return bytes(text)


def verify_bug(data: bytes | None, name: str) -> bytes | None:
    """Mark a bug report as verified, unless it has been closed in some other way."""
    if data and status(data, name) in _UNVERIFIED:
        return set_status(data, name, "verified")
    return data


def file_bug(
    data: bytes | None, name: str, phase: str, number: int, day: str, findings: list[str]
) -> bytes:
    """Return a bug report with a review's findings, unless the file exists already."""
    if data is not None:
        return data
    items = []
    for position, finding in enumerate(findings, 1):
        # The leading word keeps a finding from being read as a heading, a fence or a field.
        items.append(f"- Finding {position}: {inert(finding)}")
    paragraphs = [
        f"# Bug {number} on phase-{inert(phase)}: {inert(findings[0], 80)}",
        f"**Severity:** major\n**Status:** open\n**Filed:** {day}",
        "## What's wrong",
        "\n".join(items),
        "## Verification",
        "- [ ] The phase lands through its gates and its review.",
    ]
    return ("\n\n".join(paragraphs) + "\n").encode()
