"""NEXT.md: the active task, the open milestone, and why the loop last stopped."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from looptk.state.backlog import Backlog
from looptk.state.markdown import Markdown, inert, labelled
from looptk.state.requirements import Milestone, milestone_of
from looptk.text import did_you_mean, digest, listed, one_line

_BEGIN = "<!-- looptk keeps this block; you may edit it -->"
_END = r"<!-- end of looptk's block(?: (\w+))? -->"
_ACTIVE = ("active phase", "active task")
_MILESTONE = ("milestone", "open milestone", "active milestone")
_NONE = r"(?i)[\W_]*(?:(?:none|nothing|n/a)(?![\w-])|\Z)"
_NEAR = 12


@dataclass(frozen=True)
class Note:
    """A stop that needs a person."""

    stop: str
    why: str
    needs: str


class Pointer(NamedTuple):
    active: str = ""
    """As it was written; empty for none."""
    line: int = 0
    milestone: Milestone | None = None
    note: Note | None = None
    answered: bool = False
    """A person has edited the file since the note was written."""


class Target(NamedTuple):
    id: str | None = None
    problem: str | None = None


class _Layout:
    def __init__(self, data: bytes, name: str) -> None:
        self.text = text = Markdown(data, name)
        prose = list(text.prose())
        begin = next((n for n, line in prose if line.strip() == _BEGIN), None)
        ends = [(n, found) for n, line in prose if (found := re.fullmatch(_END, line.strip()))]
        end, closing = next(
            ((n, found) for n, found in ends if begin is not None and n > begin), (0, None)
        )
        self.block = range(begin, end + 1) if begin is not None and closing else range(0)
        self.seal = closing[1] if closing else None
        self.fields = [
            (n, *field) for n, line in prose if (field := labelled(line) or _plain_pointer(line))
        ]
        self.pointer = next((n for n, label, _ in self.fields if label in _ACTIVE), None)

    def value(self, start: int) -> str:
        """A pointer's value may wrap, or start on a later line."""
        value, index = next(value for n, _, value in self.fields if n == start), start + 1
        index += not value and not self.text[index].strip()
        while (line := self.text[index].strip()) and not (
            labelled(line) or line.startswith(("<!--", "#", "---"))
        ):
            value, index = f"{value} {line}".strip(), index + 1
        return value

    def in_block(self, *labels: str) -> int | None:
        return next((n for n, label, _ in self.fields if label in labels and n in self.block), None)

    def field(self, *labels: str) -> str:
        return next((value for n, _, value in self.fields if n == self.in_block(*labels)), "")

    def milestone(self) -> str:
        # History piles up below the pointer, and names old milestones.
        limit = len(self.text) if self.pointer is None else self.pointer + _NEAR
        theirs = next(
            (value for n, label, value in self.fields if label in _MILESTONE and n <= limit), ""
        )
        return self.field(*_MILESTONE) or theirs

    def checksum(self) -> str:
        lines = (self.text[n] for n in range(len(self.text)) if n != self.block.stop - 1)
        return digest("".join("".join(lines).split()))[:8]


def _plain_pointer(line: str) -> tuple[str, str] | None:
    found = re.match(r"(?i)(?:#+\s*)?(active (?:phase|task))\s*(?::(.*)|\s*$)", line)
    return (found[1].lower(), (found[2] or "").strip()) if found else None


@lru_cache(maxsize=4)
def read(data: bytes | None, name: str) -> Pointer:
    if not data:
        return Pointer()
    layout = _Layout(data, name)
    active = "" if layout.pointer is None else layout.value(layout.pointer)
    milestone = re.sub(r"^[\[*_`\s]+|[*_`.\s]+$|\].*", "", layout.milestone())
    stop, why = [*re.split(r"\s+[—–-]\s+", layout.field("stopped"), maxsplit=1), ""][:2]
    return Pointer(
        active="" if re.match(_NONE, active) else active,
        line=(layout.pointer or 0) + 1,
        milestone=None if re.match(_NONE, milestone) else milestone_of(milestone),
        note=Note(stop, why, layout.field("needs you")) if stop else None,
        answered=layout.seal not in (None, layout.checksum()),
    )


def write(
    data: bytes | None,
    name: str,
    finished: list[str] | None = None,
    milestone: str | None = None,
    default_milestone: str = "",
    note: list[str] | None = None,
) -> bytes:
    """Rewrite looptk's block. None leaves a part as it is, and an empty value clears it.

    The pointer becomes `none` if it is spelled as one of `finished`.
    """
    before, layout = read(data, name), _Layout(data or b"# Next\n", name)
    text, block, first = layout.text, layout.block, layout.pointer
    done = bool(before.active) and before.active in (finished or ())
    # A person's pointer that is one bare word moves into the block. One with their own words around it stays.
    bare = (
        first is not None
        and " " not in layout.value(first)
        and text[first].strip().endswith(layout.value(first))
    )
    ours = first is None or first in block or bare
    if milestone is None:
        milestone = str(before.milestone or default_milestone)
    if note is None:
        note = [before.note.stop, before.note.why, before.note.needs] if before.note else []
    lines = (
        [f"**Active phase:** {'none' if done else before.active or 'none'}"] if ours or done else []
    )
    lines.append(f"**Milestone:** {inert(milestone) or 'none'}")
    if note:
        lines += [f"**Stopped:** {note[0]} — {inert(note[1])}", f"**Needs you:** {inert(note[2])}"]
    known = {
        layout.in_block(*labels) for labels in (_ACTIVE, _MILESTONE, ("stopped",), ("needs you",))
    }
    theirs = [
        text[n]
        for n in block[1:-1]
        if text[n].strip() and n not in known and text[n].strip() not in before.active
    ]
    lines = [
        _BEGIN,
        *(part for line in lines + theirs for part in ("", line)),
        "",
        "<!-- end of looptk's block -->",
    ]
    if block and (first is None or first >= block.start):
        text.replace(block.start, block.stop, lines)
    else:
        text.replace(block.start, block.stop, [])
        position = first if first is not None else 1 if text[0].startswith("# ") else 0
        text.replace(position, position + bare, [])
        text.paragraph(
            position + (first is None and position == 1 and len(text) > 1 and not text[1]), lines
        )
    written = _Layout(bytes(text), name)
    if note and written.block:
        unchanged = before.answered and before.note == Note(*note) and finished is not None
        seal = layout.seal if unchanged else written.checksum()
        text.replace(
            written.block.stop - 1, written.block.stop, [f"<!-- end of looptk's block {seal} -->"]
        )
    return bytes(text)


def resolve(pointer: Pointer, backlog: Backlog, name: str) -> Target:
    """The one row that the pointer names, whether by id, by document or by milestone and phase."""
    value = pointer.active
    if not value:
        return Target()
    head = re.split(r"\s[—–-]\s|\s\(|\.\s", value, maxsplit=1)[0]
    whole = (value, value.strip("*_`. "), head.strip("*_`[]. "))
    words = [word.strip("*_`[]().:") for word in re.split(r"[\s,;|]+|\]\(", head)]
    named = [text for text in whole if text in backlog][:1] or [
        word for word in words if word in backlog
    ]
    found = list(dict.fromkeys(named)) or _by_document(
        value, head, pointer, backlog, posixpath.dirname(name)
    )
    if len(found) == 1:
        return Target(found[0])
    where = f"{name}:{pointer.line}: the active phase, `{one_line(value, 60)}`,"
    if found:
        return Target(
            problem=f"{where} could be any of {listed(found)}. Name one id there, or write none."
        )
    hint = (
        did_you_mean(whole[-1], backlog.rows) or " If it is a phase document, run: looptk import."
    )
    return Target(
        problem=f"{where} names no row of {backlog.table.name}.{hint} Name one id there, or write none."
    )


def _by_document(
    value: str, head: str, pointer: Pointer, backlog: Backlog, folder: str
) -> list[str]:
    cells = backlog.table.column("requirement_file")
    documents = {task: posixpath.normpath(cells[row].strip()) for task, row in backlog.rows.items()}
    if phase := re.search(
        r"(?i)\bphase[- ](\d+[a-z]?(?:-(?:[ivx]+|[a-z])\b)*)", re.sub(r"\S*\.md\b", "", head)
    ):
        stated = re.search(r"\bM\d+\b", head) or re.search(r"\bM\d+\b", value)
        milestone = milestone_of(stated[0]) if stated else pointer.milestone
        ending = f"-phase-{phase[1].lower()}"
        if milestone and f"{milestone}{ending}" in backlog:
            return [f"{milestone}{ending}"]
    if path := re.search(r"[^\s`(\[<*]+\.md\b", value):
        spellings = {
            posixpath.normpath(posixpath.join(base, path[0].lstrip("/")))
            for base in ("", folder, "docs/dev")
        }
        if linked := [task for task, document in documents.items() if document in spellings]:
            return linked
        if parts := re.search(r"(?:^|/)(M\d+)(?:-[^/]*)?/(phase-\d+[a-z]?)[-.]", path[0]):
            # A row that has a document of its own, and not this one, is another phase.
            if documents.get(task := f"{parts[1]}-{parts[2]}") == ".":
                return [task]
    if not phase:
        return []
    return [
        task
        for task, document in documents.items()
        if (task.endswith(ending) or re.match(rf"{ending[1:]}[-.]", posixpath.basename(document)))
        and milestone in (None, backlog[task].milestone)
    ]
