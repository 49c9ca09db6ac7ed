"""The messages of looptk's commits."""

from collections.abc import Iterable

from looptk.project.records import Record
from looptk.referee.guard import Ruling
from looptk.referee.links import Link
from looptk.state.followups import Followup
from looptk.state.requirements import Requirement
from looptk.text import counted, one_line, printable

_SUBJECT = 70


def subject(row: Requirement) -> str:
    milestone = f"[{one_line(row.milestone.name, 16)}] " if row.milestone.name else ""
    area = f"{one_line(row.category.lower(), 20)}: " if row.category else ""
    return one_line(f"{milestone}{area}{row.text or row.id}", _SUBJECT)


def compose(
    title: str,
    trailers: Iterable[tuple[str, object]] = (),
    body: Iterable[str] = (),
    quoted: str = "",
) -> str:
    """Every value is kept to one line, so that nobody's text can forge a trailer."""
    paragraphs = [
        one_line(title, _SUBJECT),
        "\n".join(f"- {one_line(line, 500)}" for line in body),
        "\n".join(f"    {line}".rstrip() for line in printable(quoted).strip().splitlines()),
        "\n".join(f"{key}: {one_line(str(value))}" for key, value in trailers),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def landing(
    row: Requirement,
    is_row: bool,
    link: Link | None,
    counts: tuple[int, int],
    record: Record,
    ruling: Ruling,
    items: Iterable[Followup],
    batch: int,
) -> str:
    before, after = counts
    trailers = [("Requirement" if is_row else "Solves", row.id)]
    trailers += (
        [("Verified-by", str(link))] if link else [("Closed-by", "review, with no test")] * is_row
    )
    trailers += [("Tests", f"{before} -> {after} ({after - before:+})")]
    trailers += [("Batch", f"tested with {counted(batch - 1, 'other task')}")] * (batch > 1)
    trailers += [("Tests-written-by", "a model")] * ("tests" in record.finished)
    trailers += [("Review", "approved by a model")] * bool(record.approved)
    trailers += [("Followup", item.id) for item in items] + [
        ("Set-aside", aside.path) for aside in ruling.set_aside
    ]
    return compose(
        subject(row),
        trailers,
        [remark for remarks in record.remarks.values() for remark in remarks],
    )
