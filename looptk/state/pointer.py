"""NEXT.md: the active task, the open milestone, and why the loop last stopped."""

import posixpath
import re
from dataclasses import dataclass
from typing import NamedTuple

from looptk.state import pointer_words
from looptk.state.backlog import Backlog
from looptk.state.markdown import Markdown, inert, without_references
from looptk.state.pointer_layout import (
    ACTIVE,
    BEGIN,
    MILESTONE,
    NEEDS_YOU,
    STOPPED,
    Layout,
    end_line,
)
from looptk.state.requirements import Milestone, milestone_of
from looptk.text import did_you_mean, listed, one_line

_NONE = r"(?i)[\W_]*(?:(?:none|nothing|n/a)(?![\w-])|\Z)"
_MARKUP_ROUND_A_MILESTONE = r"^[\[*_`\s]+|[*_`.\s]+$|\].*"
_DASH = r"\s+[—–-]\s+"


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
    milestone_words: str = ""
    """As they were written. `milestone_in` says which milestone they mean."""
    note: Note | None = None
    answered: bool = False
    """A person has edited the file since the note was written."""

    @property
    def milestone(self) -> Milestone | None:
        """The milestone that the words name, once any markup is taken off them."""
        return _without_markup(self.milestone_words)

    def milestone_in(self, backlog: Backlog) -> Milestone | None:
        """Return the milestone of these rows that is meant. Its name may look like markup."""
        words = without_references(self.milestone_words)
        if words in ("", "none"):
            return None
        for known in backlog.milestones:
            if inert(known.name) == words:
                return known
        if self.milestone and self.milestone not in backlog.milestones:
            for known in backlog.milestones:
                if _without_markup(known.name) == self.milestone:
                    return known
        return self.milestone


class Target(NamedTuple):
    id: str | None = None
    problem: str | None = None


def read(data: bytes | None, name: str) -> Pointer:
    """Return what the file says."""
    if not data:
        return Pointer()
    layout = Layout(data, name)
    active = layout.pointer_value()
    if re.match(_NONE, active):
        active = ""
    return Pointer(
        active=active,
        line=(layout.pointer or 0) + 1,
        milestone_words=layout.milestone(),
        note=_note(layout),
        answered=layout.seal is not None and layout.seal != layout.checksum(),
    )


def _without_markup(words: str) -> Milestone | None:
    words = re.sub(_MARKUP_ROUND_A_MILESTONE, "", words)
    if re.match(_NONE, words):
        return None
    return milestone_of(words)


def _note(layout: Layout) -> Note | None:
    stop, *rest = re.split(_DASH, layout.value_in_block(STOPPED), maxsplit=1)
    if not stop:
        return None
    why = rest[0] if rest else ""
    return Note(stop, why, layout.value_in_block(NEEDS_YOU))


def write(
    data: bytes | None,
    name: str,
    finished: list[str] | None = None,
    milestone: str | None = None,
    default_milestone: str = "",
    note: list[str] | None = None,
) -> bytes:
    """Rewrite looptk's block. None leaves a part as it is, and an empty value clears it.

    The pointer becomes `none` if it is spelled as one of `finished`. A `note` is the stop, why it
    came, and what it needs.
    """
    before = read(data, name)
    layout = Layout(data or b"# Next\n", name)
    if milestone is None:
        milestone = _as_kept(before) or default_milestone
    new_note = before.note
    if note is not None:
        new_note = Note(*note) if note else None

    fields = _pointer_field(layout, before.active, finished or [])
    fields.append(f"**Milestone:** {inert(milestone) or 'none'}")
    if new_note:
        fields.append(f"**Stopped:** {new_note.stop} — {inert(new_note.why)}")
        fields.append(f"**Needs you:** {inert(new_note.needs)}")
    _put_block(layout, fields + _persons_lines_in_block(layout, before.active))

    if new_note:
        # Finishing a task must not undo a person's answer to a note that still stands.
        stays_answered = before.answered and before.note == new_note and finished is not None
        _seal(layout.text, name, layout.seal if stays_answered else None)
    return bytes(layout.text)


def _as_kept(pointer: Pointer) -> str:
    """Return the milestone's words for the block. A name stays as it was written."""
    if pointer.milestone_words == "none":
        return ""
    numbered = milestone_of(pointer.milestone_words)
    if numbered.number:
        return numbered.name
    return pointer.milestone_words


def _pointer_field(layout: Layout, active: str, finished: list[str]) -> list[str]:
    """Return the block's pointer line, or no line if a person's own pointer stays in force.

    A person's pointer that is one bare word moves into the block. One with their own words around
    it stays where it is.
    """
    if active and active in finished:
        return ["**Active phase:** none"]
    if layout.pointer is None or layout.pointer in layout.block or layout.pointer_is_bare():
        return [f"**Active phase:** {active or 'none'}"]
    return []


def _persons_lines_in_block(layout: Layout, active: str) -> list[str]:
    """Return the block's lines that are neither looptk's fields nor part of the pointer."""
    ours = {layout.line_in_block(labels) for labels in (ACTIVE, MILESTONE, STOPPED, NEEDS_YOU)}
    theirs = []
    for index in layout.block[1:-1]:
        words = layout.text[index].strip()
        if words and index not in ours and words not in active:
            theirs.append(layout.text[index])
    return theirs


def _put_block(layout: Layout, paragraphs: list[str]) -> None:
    """Write the block where it is, unless it is new or a person's pointer is above it."""
    lines = [BEGIN, ""]
    for paragraph in paragraphs:
        lines += [paragraph, ""]
    lines.append(end_line())

    text = layout.text
    block = layout.block
    if block and (layout.pointer is None or layout.pointer >= block.start):
        text.replace(block.start, block.stop, lines)
        return
    pointer_moves = layout.pointer_is_bare()
    text.remove(block.start, block.stop)
    if layout.pointer is None:
        text.paragraph(_below_the_title(text), lines)
        return
    if pointer_moves:
        text.remove(layout.pointer, layout.pointer + 1)
    text.paragraph(layout.pointer, lines)


def _below_the_title(text: Markdown) -> int:
    if not text[0].startswith("# "):
        return 0
    if len(text) > 1 and not text[1]:
        return 2
    return 1


def _seal(text: Markdown, name: str, seal: str | None) -> None:
    """End the block with this seal, or else the file's checksum, by which an edit will show."""
    written = Layout(bytes(text), name)
    if written.block:
        last = written.block[-1]
        text.replace(last, last + 1, [end_line(seal or written.checksum())])


def resolve(pointer: Pointer, backlog: Backlog, name: str) -> Target:
    """Return the one row that the pointer names, or the problem if it names none or several."""
    value = pointer.active
    if not value:
        return Target()
    found = pointer_words.rows_by_id(value, backlog)
    if not found:
        folder = posixpath.dirname(name)
        milestone = pointer.milestone_in(backlog)
        found = pointer_words.rows_by_document(value, milestone, backlog, folder)
    if len(found) == 1:
        return Target(found[0])

    if found:
        problem = f"could be any of {listed(found)}."
    else:
        hint = did_you_mean(pointer_words.gist(value), backlog.rows)
        if not hint:
            hint = " If it is a phase document, run: looptk import."
        problem = f"names no row of {backlog.table.name}.{hint}"
    where = f"{name}:{pointer.line}: the active phase, `{one_line(value, 60)}`,"
    return Target(problem=f"{where} {problem} Name one id there, or write none.")
