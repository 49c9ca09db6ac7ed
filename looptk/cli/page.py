"""The report as one HTML page."""

from collections import deque
from typing import Any

import jinja2

from looptk.agents.usage import amount
from looptk.cli import graph, reports
from looptk.commands import trace as tracing
from looptk.project import followups as deferring
from looptk.project import journal
from looptk.project.project import Project
from looptk.resources import shipped
from looptk.state import claims
from looptk.text import one_line, printable

_EVENTS = 500


def _event(entry: dict[str, Any]) -> dict[str, Any]:
    words = {
        key: str(entry.get(key) or "")
        for key in ("time", "kind", "task", "stage", "role", "outcome")
    }
    usage = entry.get("usage")
    cost = amount(usage.get("cost")) if isinstance(usage, dict) else None
    return {**words, "seconds": amount(entry.get("duration")) or 0, "cost": cost}


def render(project: Project, report: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"usage": reports.usage, "one_line": one_line}
    project.settle()
    backlog = project.backlog()
    latest = deque(enumerate(journal.entries(project), 1), _EVENTS)
    events = [_event(entry) for _, entry in latest]
    return environment.get_template("report/page.html").render(
        name=project.worktrees[0].path.name,
        trunk=project.trunk,
        now=claims.now(),
        report=report,
        followups=deferring.open_items(project),
        events=events,
        earlier=latest[-1][0] - len(events) if latest else 0,
        longest=max((event["seconds"] for event in events), default=0) or 1,
        graph=graph.layout(backlog),
        traces={trace.row.id: trace for trace in tracing.traces(project, backlog)},
        backlog=backlog,
    )
