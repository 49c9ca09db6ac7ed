"""The messages of looptk's commits. Their trailers are a stored format."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import partial

from looptk.project.asks import Ask
from looptk.project.records import Record
from looptk.referee.results import Doubt
from looptk.state.requirements import Requirement
from looptk.text import one_line, printable
from looptk.trunk import landings

Trailer = tuple[str, object]

CLOSED_BY_REVIEW: Trailer = ("Closed-by", "review, with no test")
_LONGEST_SUBJECT = 70
_FOLDING = textwrap.TextWrapper(72, subsequent_indent="  ", break_on_hyphens=False)
_SHORTEST_TEXT = 20
_FIELD_IN_ANY_BRACKETS = r"([\[(])?\{(\w+)\}([\])])?"
_CLOSES_AN_ISSUE = r"""(?ix)
    \b ( close[sd]? | fix (?: e[sd] )? | resolve[sd]? )
    (?= :? \s* (?: [\w./-]* \# | GH- | https?://\S+/ (?: issues | pull ) / ) \d )
"""
_SKIPS_CI = r"(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]"


def inert(text: str) -> str:
    """Reword what would have a forge close an issue or skip CI."""
    text = re.sub(_CLOSES_AN_ISSUE, r"\1 issue", text)
    return re.sub(_SKIPS_CI, r"(\1)", text)


def subject(row: Requirement, form: str | None = None) -> str:
    """Return the subject for a row's landing: with no `form`, as `[M1] calc: add two numbers`."""
    if form:
        fields = {"id": row.id, "milestone": row.milestone.name, "category": row.category.lower()}
        return _filled(form, inert(row.text or row.id), fields)
    parts = []
    if row.milestone.name:
        parts.append(f"[{one_line(row.milestone.name, 16)}]")
    if row.category:
        parts.append(f"{one_line(row.category.lower(), 20)}:")
    parts.append(row.text or row.id)
    return one_line(inert(" ".join(parts)), _LONGEST_SUBJECT)


def as_a_note(message: str, form: str | None) -> str:
    """Return the message of one of looptk's own commits, with its subject in this form."""
    title, newline, rest = message.partition("\n")
    title = inert(title)
    if form:
        title = _filled(form, title, {})
    return title + newline + rest


def _filled(form: str, text: str, fields: dict[str, str]) -> str:
    """Fill in a subject's form. The text is shortened to fit, so that what follows it stays."""

    def with_text(text: str) -> str:
        summary = text[:1].lower() + text[1:].rstrip(".")
        values = {**fields, "text": text, "summary": summary}
        return one_line(re.sub(_FIELD_IN_ANY_BRACKETS, partial(_value, values), form))

    room = _LONGEST_SUBJECT - len(with_text("")) - 1
    return with_text(one_line(text, max(room, _SHORTEST_TEXT)))


def _value(values: dict[str, str], found: re.Match[str]) -> str:
    """Return what stands for a field. An empty one takes its brackets along."""
    opening, name, closing = found.groups(default="")
    value = values.get(name, "")
    if opening and closing and not value:
        return ""
    return opening + value + closing


def judgement(record: Record, doubts: Iterable[Doubt], approvals: Sequence[Ask]) -> list[Trailer]:
    """Return the trailers that say who has approved a task's work, and what is doubted."""
    trailers: list[Trailer] = []
    if record.approved:
        trailers.append(("Review", "approved by a model"))
    for person in dict.fromkeys(each.by for each in approvals):
        trailers.append(("Approved-by", person))
        own = [each for each in approvals if each.by == person]
        trailers += [("Approved", f"{each.rule}: {each.path or each.text}") for each in own]
    return trailers + [("Doubt", inert(landings.spelled(doubt))) for doubt in doubts]


def remarks(record: Record) -> list[str]:
    return [remark for of_a_stage in record.remarks.values() for remark in of_a_stage]


def compose(
    title: str,
    trailers: Iterable[Trailer] = (),
    body: Iterable[str] = (),
    quoted: str = "",
    lead: Iterable[str] = (),
) -> str:
    """Return a whole message. Each value is kept to one line, so no text can forge a trailer."""
    quoted_lines = inert(printable(quoted)).strip().splitlines()
    paragraphs = [
        one_line(title, _LONGEST_SUBJECT),
        "\n".join(_FOLDING.fill(inert(one_line(sentence))) for sentence in lead),
        "\n".join(f"- {inert(one_line(line, 500))}" for line in body),
        "\n".join(f"    {line}".rstrip() for line in quoted_lines),
        "\n".join(f"{key}: {one_line(str(value))}" for key, value in trailers),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
