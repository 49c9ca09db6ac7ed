"""The one JSON object in which an agent answers. Nothing in it is trusted."""

import contextlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from looptk.agents.usage import COUNTERS, Usage, amount

_SEVERITIES = ("CRITICAL", "HIGH", "MEDIUM", "LOW")
_STATUSES = ("", "complete", "blocked", "rate_limited")
_KEYS_OF_A_REPLY = {"status", "findings", "followups", "decision", "done", "rows"}
_LONGEST_FIELD = 4000
_LONGEST_REPLY_IN_A_MESSAGE = 200_000
_MOST_STARTS_TO_TRY = 500
_LINES_OF_A_FORM = 5
_FOOTER = r"(?i)\s*(?:$|(?:tokens|cost|total cost|usage)\b[^\d{}]*\d[^{}]*$)"
"""A line that is blank, or that some programs print after the model's last words."""


@dataclass(frozen=True)
class Discovery:
    """Nearby work that an agent noticed. It becomes a followup."""

    title: str
    severity: str
    why: str
    resolves_when: str


@dataclass(frozen=True)
class Finding:
    """One thing that a reviewer found."""

    severity: str
    text: str
    path: str = ""
    line: int = 0
    kind: str = ""

    @property
    def is_serious(self) -> bool:
        return self.severity in ("CRITICAL", "HIGH")

    @property
    def is_missing_symbol(self) -> bool:
        return _letters(self.kind) == "missingsymbol"

    def __str__(self) -> str:
        words = [self.severity]
        if self.path and self.line:
            words.append(f"{self.path}:{self.line}:")
        elif self.path:
            words.append(f"{self.path}:")
        words.append(self.text)
        return " ".join(word for word in words if word)


@dataclass(frozen=True)
class ProposedRow:
    """One of the tasks into which the architect would split a goal."""

    text: str
    notes: str
    after: tuple[int, ...]
    """The numbers of the rows that it depends on, from 1. What is no number is 0."""


@dataclass(frozen=True)
class Reply:
    status: str = ""
    summary: str = ""
    followups: tuple[Discovery, ...] = ()
    findings: tuple[Finding, ...] | None = None
    """None unless there is a list, and all of it is well formed."""
    findings_problem: str = ""
    done: bool = False
    citations: tuple[str, ...] = ()
    decision: str = ""
    brief: str = ""
    usage: Usage | None = None
    retry_after: float | None = None
    problem: str = ""
    """Why the reply could not be understood."""
    rows: tuple[ProposedRow, ...] = ()


def parse(text: str) -> Reply:
    """Return the reply in a JSON text. What is wrong with it goes into the reply's `problem`."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        return Reply(problem=f"it is not JSON ({error})")
    if not isinstance(fields, dict):
        return Reply(problem="it is not a JSON object")
    status = _text(fields, "status").lower()
    problem = ""
    if status not in _STATUSES:
        problem = "its status is neither `complete` nor `blocked`"
    findings, findings_problem = _findings(fields.get("findings"))
    return Reply(
        status=status,
        summary=_text(fields, "summary"),
        followups=_followups(_list(fields, "followups")),
        findings=findings,
        findings_problem=findings_problem,
        done=fields.get("done") is True,
        citations=tuple(each for each in _list(fields, "citations") if isinstance(each, str)),
        decision=_letters(_text(fields, "decision")),
        brief=_text(fields, "brief"),
        usage=_usage(fields.get("usage")),
        retry_after=amount(fields.get("retry_after")),
        problem=problem,
        rows=tuple(map(_proposed_row, _list(fields, "rows"))),
    )


def at_end_of(message: str) -> Reply:
    """Return the reply with which a message ends, in a code fence or not.

    One that the message only quotes further up is none.
    """
    lines = message.rstrip()[-_LONGEST_REPLY_IN_A_MESSAGE:].split("\n")
    while lines and re.match(_FOOTER, lines[-1]):
        lines.pop()
    text = "\n".join(lines).rstrip().removesuffix("```").rstrip()
    if not text.endswith("}"):
        return Reply()
    starts = [found.start() for found in re.finditer(r'\{\s*"', text)]
    for start in reversed(starts[-_MOST_STARTS_TO_TRY:]):
        with contextlib.suppress(ValueError, RecursionError):
            if json.loads(text[start:]).keys() & _KEYS_OF_A_REPLY:
                return parse(text[start:])
    return Reply()


def without_examples(reply: Reply, prompt: str) -> Reply:
    """Return a reply less what it has copied from the forms at the end of its prompt."""
    examples = map(at_end_of, prompt.splitlines()[-_LINES_OF_A_FORM:])
    if replace(reply, usage=None) in examples:
        return Reply(usage=reply.usage)
    followups = tuple(each for each in reply.followups if each.title.strip(".…"))
    return replace(reply, followups=followups)


def _followups(items: list[object]) -> tuple[Discovery, ...]:
    return tuple(
        Discovery(
            title=_text(item, "title"),
            severity=_text(item, "severity"),
            why=_text(item, "why"),
            resolves_when=_text(item, "resolves_when"),
        )
        for item in items
        if isinstance(item, dict) and _text(item, "title")
    )


def _proposed_row(item: object) -> ProposedRow:
    fields = item if isinstance(item, dict) else {"text": item}
    after = fields.get("after") or []
    words = map(str, after if isinstance(after, list) else [after])
    numbers = [int(word) if re.fullmatch("[0-9]{1,4}", word) else 0 for word in words]
    return ProposedRow(_text(fields, "text"), _text(fields, "notes"), tuple(dict.fromkeys(numbers)))


def _findings(items: object) -> tuple[tuple[Finding, ...] | None, str]:
    """Return the findings, or else None and what is wrong with them."""
    if not isinstance(items, list):
        return None, ""
    try:
        return tuple(_finding(item) for item in items), ""
    except ValueError as error:
        return None, str(error)


def _finding(item: object) -> Finding:
    fields = item if isinstance(item, dict) else {}
    severity = _text(fields, "severity").upper()
    text = _text(fields, "text")
    if severity not in _SEVERITIES or not text:
        choices = ", ".join(_SEVERITIES)
        raise ValueError(f"each finding needs a text, and a severity that is one of {choices}")
    line = re.fullmatch(r"(\d{1,9})(?:-\d+)?", str(fields.get("line") or 0))
    if not line:
        raise ValueError("a finding's line must be a number")
    path = _text(fields, "path").removeprefix("./")
    return Finding(severity, text, path, int(line[1]), _text(fields, "kind"))


def _usage(fields: object) -> Usage | None:
    if not isinstance(fields, dict):
        return None
    counters = {key: amount(fields.get(key)) for key in COUNTERS}
    cost = amount(fields.get("cost", fields.get("cost_usd")))
    return Usage(_text(fields, "model") or None, cost=cost, **counters)


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    if not isinstance(value, str):
        return ""
    return value.strip()[:_LONGEST_FIELD]


def _list(fields: dict[str, Any], key: str) -> list[object]:
    value = fields.get(key)
    return value if isinstance(value, list) else []


def _letters(text: str) -> str:
    """Return a keyword however it is spelled: `take_over` and "Take over" are `takeover`."""
    return re.sub(r"[^a-z]", "", text.lower())
