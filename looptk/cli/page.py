"""The report as one HTML page."""

from collections import deque
from typing import Any

import jinja2

from looptk.agents.usage import amount
from looptk.cli import graph, tasks
from looptk.commands import trace
from looptk.project import journal
from looptk.project.project import Project
from looptk.resources import shipped
from looptk.state import claims
from looptk.text import argument, one_line, printable

_MOST_EVENTS = 500
_WORDS_OF_AN_EVENT = ("time", "kind", "task", "stage", "role", "outcome")


def render(project: Project, report: dict[str, Any]) -> str:
    project.lock.settle()
    backlog = project.files.backlog()
    events = deque[dict[str, Any]](maxlen=_MOST_EVENTS)
    number_of_events = 0
    for entry in journal.entries(project.runtime):
        events.append(_event(entry))
        number_of_events += 1
    longest = max((event["seconds"] for event in events), default=0)
    return _template().render(
        name=project.main_worktree.name,
        trunk=project.trunk.name,
        now=claims.now(),
        report=report,
        groups=tasks.grouped(report),
        events=list(events),
        earlier=number_of_events - len(events),
        longest=longest or 1,
        graph=graph.layout(backlog),
        traces={each.row.id: each for each in trace.traces(project.trunk, backlog)},
        backlog=backlog,
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_control_characters,
    )
    environment.filters |= {
        "usage": tasks.usage,
        "one_line": one_line,
        "facts": tasks.facts_of,
        "code_at": tasks.code_at,
        "argument": argument,
    }
    return environment.get_template("report/page.html")


def _without_control_characters(value: object) -> object:
    # Not `isinstance`: Jinja's Markup is a str too, and must stay Markup.
    if type(value) is str:
        return printable(value)
    return value


def _event(entry: dict[str, Any]) -> dict[str, Any]:
    """Return a journal entry with every field that the page shows, whatever it held."""
    words = {key: str(entry.get(key) or "") for key in _WORDS_OF_AN_EVENT}
    usage = entry.get("usage")
    cost = amount(usage.get("cost")) if isinstance(usage, dict) else None
    return {**words, "seconds": amount(entry.get("duration")) or 0, "cost": cost}
