"""Puts the `--json` objects of runs and steps into words."""

from collections.abc import Iterable
from typing import Any

from looptk.referee.results import Doubt
from looptk.text import counted, listed, one_line

Facts = dict[str, Any]

_MOST_WAITING_SHOWN = 10


def of_run(report: Facts) -> str:
    heading = f"stopped with `{report['stop']}`: {report['why']}."
    if report["milestone"]:
        heading = f"{report['milestone']}: {heading}"
    lines = [heading, *_tasks(report["tasks"])]
    if report["spending"]:
        lines += ["", f"Usage: {usage(report['usage'])}", *_spending(report["spending"])]
    lines += [f"Note: {note}" for note in report["notes"]]
    doubts = doubts_of(report["tasks"])
    if doubts:
        lines += ["", "Doubts:", *_indented(doubts)]
    if report["needs"]:
        lines += ["", "What needs you:", *_indented(report["needs"].splitlines())]
    return "\n".join(lines)


def _indented(lines: Iterable[str], by: int = 2) -> list[str]:
    return [" " * by + line for line in lines]


def _tasks(tasks: list[Facts]) -> list[str]:
    width = max((len(task["id"]) for task in tasks), default=0)
    lines = []
    for task in tasks:
        commit = (task["commit"] or "")[:8]
        details = "  ".join(
            filter(None, [commit, counted(task["assists"], "assist"), task["note"]])
        )
        lines.append(f"  {one_line(task['id']):<{width}}  {task['outcome']:<7}  {details}")
        if task.get("set_aside"):  # an older journal's tasks have no such key
            lines.append(f"    set aside: {one_line(listed(task['set_aside']))}")
    return lines


def _spending(spending: list[Facts]) -> list[str]:
    lines = []
    for each in spending:
        if usage(each) != usage({}):
            model = each["model"] or "model absent"
            lines.append(f"  {one_line(each['task'])} {each['role']}, {model}: {usage(each)}")
    return lines


def doubts_of(tasks: list[Facts]) -> list[str]:
    """Return a line for each doubt about these tasks. An older journal's tasks have no such key."""
    return [
        one_line(f"{task['id']}: {Doubt(**doubt)}")
        for task in tasks
        for doubt in task.get("doubts", ())
    ]


def usage(figures: Facts) -> str:
    """Return tokens and cost in words. What no agent reported is "absent", and never zero."""
    counts = []
    for key, name in (("input_tokens", "in"), ("output_tokens", "out")):
        if figures.get(key) is not None:
            counts.append(f"{figures[key]:,.0f} {name}")
    for key, name in (("cache_read_tokens", "cache read"), ("cache_write_tokens", "cache write")):
        if figures.get(key):
            counts.append(f"{figures[key]:,.0f} {name}")
    text = f"tokens {', '.join(counts) or 'absent'}; cost {_dollars(figures.get('cost'))}"
    if figures.get("partial"):
        text += " (absent for some calls)"
    return text


def _dollars(cost: float | None) -> str:
    if cost is None:
        return "absent"
    if cost < 0.1:
        return f"${cost:.4f}"
    return f"${cost:.2f}"


def of_verdict(verdict: Facts, headline: str) -> str:
    """Return the task's id and `headline`, with the objections and doubts under them."""
    lines = [f"{verdict['id']} {headline}"]
    for objection in verdict["objections"]:
        lines.append(f"- {objection['summary']}")
        lines += _indented(objection["detail"].splitlines(), by=4)
    lines += [f"Set aside, so it does not land: {path}" for path in verdict["set_aside"]]
    lines += [f"Doubt about {line}" for line in doubts_of([verdict])]
    return "\n".join(lines)


def of_dry_run(plan: Facts) -> str:
    if plan["plan"]:
        lines = [f"Would run {' -> '.join(plan['stages'])} on, if each lands:"]
    else:
        lines = ["Would work on nothing."]
    for task in plan["plan"]:
        test = task["test"] or "no test"
        if task["stale"]:
            test += " passes already"
        lines.append(f"  {one_line(task['id'])}  {one_line(task['text'], 60)}  ({test})")
    for each in plan["waiting"][:_MOST_WAITING_SHOWN]:
        lines.append(f"  not {one_line(each['id'])}: it {each['why']}")
    lines += [f"{name}: {line}" for name, line in plan["commands"].items()]
    lines += [f"First: {problem}" for problem in plan["problems"]]
    lines.append(f"Then it would stop with `{plan['stop']}`.")
    return "\n".join(lines)
