"""Puts the `--json` objects of runs and steps into words."""

from typing import Any

from looptk.cli import tasks
from looptk.cli.tasks import indented, usage
from looptk.referee.results import Doubt
from looptk.text import listed, one_line

Facts = dict[str, Any]

_MOST_WAITING_SHOWN = 10
_LONGEST_SUMMARY = 400


def of_run(report: Facts) -> str:
    """First what needs a person, then what is doubted, and then the rest."""
    heading = f"stopped with `{report['stop']}`: {report['why']}"
    if not heading.endswith((".", "?")):
        heading += "."
    if report["milestone"]:
        heading = f"{report['milestone']}: {heading}"
    groups = tasks.grouped(report)
    sections = {
        "What needs you:": [*_needs(report), *_tasks(groups.stopped)],
        "Doubted:": _tasks(groups.doubted),
        "Proposed with no doubt:": _tasks([t for t in groups.rest if t["outcome"] == "proposed"]),
        "Closed with no doubt:": _tasks([t for t in groups.rest if t["outcome"] != "proposed"]),
    }
    if not report["needs"] and not report["needs_you"]:
        sections = {"Not finished:": sections.pop("What needs you:"), **sections}
    lines = [heading]
    for title, body in sections.items():
        if body:
            lines += ["", title, *indented(body)]
    if report["spending"]:
        lines += ["", f"Usage: {usage(report['usage'])}", *_spending(report["spending"])]
    lines += [f"Note: {note}" for note in report["notes"]]
    return "\n".join(lines)


def _needs(report: Facts) -> list[str]:
    lines: list[str] = (report["needs"] or "").splitlines()
    for each in report["needs_you"]:
        lines += [one_line(f"{each['id']}: {each['what']}"), f"  {one_line(each['command'])}"]
    return lines


def _tasks(group: list[Facts]) -> list[str]:
    width = max((len(task["id"]) for task in group), default=0)
    lines = []
    for task in group:
        lines.append(
            f"{one_line(task['id']):<{width}}  {task['outcome']:<7}  {tasks.facts_of(task)}"
        )
        details = tasks.doubts_of(task)
        if task["summary"]:
            details.append(f"the coder says: {one_line(task['summary'], _LONGEST_SUMMARY)}")
        details += [f"finding: {one_line(finding)}" for finding in task["findings"]]
        if task["set_aside"]:
            details.append(f"set aside: {one_line(listed(task['set_aside']))}")
        lines += indented(details)
    return lines


def _spending(spending: list[Facts]) -> list[str]:
    lines = []
    for each in spending:
        if usage(each) != usage({}):
            who = ", ".join(filter(None, [each["role"], each["model"]]))
            lines.append(f"  {one_line(each['task'])} {who}: {usage(each)}")
    return lines


def of_verdict(verdict: Facts, headline: str) -> str:
    """Return the task's id and `headline`, with the objections and doubts under them."""
    lines = [f"{verdict['id']} {headline}"]
    for objection in verdict["objections"]:
        lines.append(f"- {objection['summary']}")
        lines += indented(objection["detail"].splitlines(), by=4)
    lines += [f"Set aside, so it does not land: {path}" for path in verdict["set_aside"]]
    lines += [f"Doubt: {one_line(str(Doubt(**each)))}" for each in verdict.get("doubts", ())]
    return "\n".join(lines)


def of_dry_run(plan: Facts) -> str:
    if plan["plan"]:
        lines = [f"Would take these through {' -> '.join(plan['stages'])}, if each lands:"]
    else:
        lines = ["Would work on nothing."]
    for task in plan["plan"]:
        test = task["test"] or "no test"
        if task["tester"]:
            test = "a tester writes its test first"
        if task["stale"]:
            test += " passes already"
        lines.append(f"  {one_line(task['id'])}  {one_line(task['text'], 60)}  ({test})")
    for each in plan["waiting"][:_MOST_WAITING_SHOWN]:
        lines.append(f"  not {one_line(each['id'])}: it {each['why']}")
    lines += [f"{name}: {line}" for name, line in plan["commands"].items()]
    lines += [f"First: {problem}" for problem in plan["problems"]]
    lines.append(f"Then it would stop with `{plan['stop']}`.")
    return "\n".join(lines)
