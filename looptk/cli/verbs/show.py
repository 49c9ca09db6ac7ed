from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli import tasks
from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands import morning
from looptk.project import claims
from looptk.text import argument, one_line


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    name = claims.require_task(project, options.id, claims.owner_named(options.owner))
    facts = morning.show(project, name)
    console.result(facts, _text(facts))
    return 0


def _text(task: dict[str, Any]) -> str:
    lines = [f"{one_line(task['id'])}  {task['status']}  {one_line(task['text'])}"]
    lines += tasks.indented(filter(None, [tasks.facts_of(task), _test_of(task)]))
    sections = {
        "Waits for": _waiting(task["waits_for"]),
        f"`looptk approve {argument(task['id'])}` would let through": tasks.asks_of(
            task["to_approve"]
        ),
        "Approved by": task["approved_by"],
        "Your note": task["note"].splitlines(),
        "Doubts": tasks.doubts_of(task),
        "The coder says": task["summary"].splitlines(),
        "Lesser findings": task["findings"],
        "Sent back for": task["sent_back_for"],
        "Refused": task["refusals"],
        "Set aside": task["set_aside"],
        "Calls": [_call(event) for event in task["events"] if event.get("role")],
        "Change": task["patch"].splitlines(),
    }
    for heading, body in sections.items():
        if body:
            whole_lines = [line for each in body for line in each.splitlines()]
            lines += ["", f"{heading}:", *tasks.indented(whole_lines)]
    return "\n".join(lines)


def _test_of(task: dict[str, Any]) -> str:
    return f"test: {one_line(task['test'])}" if task["test"] else ""


def _waiting(waits_for: dict[str, Any] | None) -> list[str]:
    if not waits_for:
        return []
    command = f"To go on: {waits_for['command']}" if waits_for["command"] else ""
    return [one_line(each) for each in (waits_for["what"], waits_for["detail"], command) if each]


def _call(event: dict[str, Any]) -> str:
    when = str(event.get("time"))[:19].replace("T", " ")
    what = f"{event['role']} ({event.get('stage')}): {event.get('outcome')}"
    return one_line(f"{when}  {what}, {event.get('duration')} s; {tasks.usage(event['usage'])}")
