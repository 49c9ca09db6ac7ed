"""The one JSON object in which an agent answers. Nothing in it is trusted."""

import contextlib
import json
import re
from dataclasses import dataclass
from typing import Any

from looptk.agents.usage import COUNTERS, Usage, amount

_SEVERITIES = ("CRITICAL", "HIGH", "MEDIUM", "LOW")
_STATUSES = ("", "complete", "blocked", "rate_limited")


@dataclass(frozen=True)
class Discovery:
    title: str
    severity: str
    why: str
    resolves_when: str


@dataclass(frozen=True)
class Finding:
    severity: str
    text: str
    path: str = ""
    line: int = 0
    kind: str = ""

    @property
    def is_serious(self) -> bool:
        return self.severity in _SEVERITIES[:2]

    @property
    def is_missing_symbol(self) -> bool:
        return re.sub(r"[^a-z]", "", self.kind.lower()) == "missingsymbol"

    def __str__(self) -> str:
        place = self.path + (f":{self.line}" if self.path and self.line else "")
        return " ".join(filter(None, (self.severity, place and f"{place}:", self.text)))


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


def parse(text: str) -> Reply:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        return Reply(problem=f"it is not JSON ({error})")
    if not isinstance(fields, dict):
        return Reply(problem="it is not a JSON object")
    status = _text(fields, "status").lower()
    cited = fields.get("citations")
    findings, findings_problem = _findings(fields.get("findings"))
    return Reply(
        findings=findings,
        findings_problem=findings_problem,
        decision=re.sub(r"[^a-z]", "", _text(fields, "decision").lower()),
        done=fields.get("done") is True,
        citations=tuple(each for each in cited if isinstance(each, str))
        if isinstance(cited, list)
        else (),
        brief=_text(fields, "brief"),
        status=status,
        summary=_text(fields, "summary"),
        followups=tuple(
            Discovery(*(_text(item, key) for key in ("title", "severity", "why", "resolves_when")))
            for item in _objects(fields, "followups")
            if _text(item, "title")
        ),
        usage=_usage(fields.get("usage")),
        retry_after=amount(fields.get("retry_after")),
        problem="" if status in _STATUSES else "its status is neither `complete` nor `blocked`",
    )


def at_end_of(message: str) -> Reply:
    """The reply with which a message ends, in a code fence or not. One that it merely quotes further up is none."""
    text = message.rstrip().removesuffix("```").rstrip()[-200_000:]
    starts = [found.start() for found in re.finditer(r'\{\s*"', text)] if text.endswith("}") else []
    for start in reversed(starts[-500:]):
        with contextlib.suppress(ValueError, RecursionError):
            if json.loads(text[start:]).keys() & {
                "status",
                "findings",
                "followups",
                "decision",
                "done",
            }:
                return parse(text[start:])
    return Reply()


def _findings(items: object) -> tuple[tuple[Finding, ...] | None, str]:
    if not isinstance(items, list):
        return None, ""
    findings = []
    for item in items:
        if (
            not isinstance(item, dict)
            or _text(item, "severity").upper() not in _SEVERITIES
            or not _text(item, "text")
        ):
            return (
                None,
                f"each finding needs a text, and a severity that is one of {', '.join(_SEVERITIES)}",
            )
        if not (line := re.fullmatch(r"(\d{1,9})(?:-\d+)?", str(item.get("line") or 0))):
            return None, "a finding's line must be a number"
        path = _text(item, "path").removeprefix("./")
        findings.append(
            Finding(
                _text(item, "severity").upper(),
                _text(item, "text"),
                path,
                int(line[1]),
                _text(item, "kind"),
            )
        )
    return tuple(findings), ""


def _usage(fields: object) -> Usage | None:
    if not isinstance(fields, dict):
        return None
    figures = {key: amount(fields.get(key)) for key in COUNTERS}
    return Usage(
        _text(fields, "model") or None,
        cost=amount(fields.get("cost", fields.get("cost_usd"))),
        **figures,
    )


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value.strip()[:4000] if isinstance(value, str) else ""


def _objects(fields: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = fields.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
