"""The messages of looptk's commits. Their trailers are a stored format."""

from collections.abc import Iterable

from looptk.state.requirements import Requirement
from looptk.text import one_line, printable

Trailer = tuple[str, object]

CLOSED_BY_REVIEW: Trailer = ("Closed-by", "review, with no test")
_LONGEST_SUBJECT = 70


def subject(row: Requirement) -> str:
    """Return the subject for a row's landing, such as `[M1] calc: add two numbers`."""
    parts = []
    if row.milestone.name:
        parts.append(f"[{one_line(row.milestone.name, 16)}]")
    if row.category:
        parts.append(f"{one_line(row.category.lower(), 20)}:")
    parts.append(row.text or row.id)
    return one_line(" ".join(parts), _LONGEST_SUBJECT)


def compose(
    title: str, trailers: Iterable[Trailer] = (), body: Iterable[str] = (), quoted: str = ""
) -> str:
    """Return a whole message. Each value is kept to one line, so no text can forge a trailer."""
    quoted_lines = printable(quoted).strip().splitlines()
    paragraphs = [
        one_line(title, _LONGEST_SUBJECT),
        "\n".join(f"- {one_line(line, 500)}" for line in body),
        "\n".join(f"    {line}".rstrip() for line in quoted_lines),
        "\n".join(f"{key}: {one_line(str(value))}" for key, value in trailers),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
