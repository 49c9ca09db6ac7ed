import datetime
from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli.console import Console
from looptk.commands.status import overview
from looptk.text import counted, listed, one_line

_ROWS = 6


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    facts = overview(console.project())
    console.result(facts, "\n".join(_lines(facts)))
    return 0


def _lines(facts: dict[str, Any]) -> list[str]:
    total, run, stop = sum(facts["counts"].values()), facts["running"], facts["stop"]
    lines = [
        f"{facts['counts'].get('COMPLETE', 0)} of {counted(total, 'row')} complete on {facts['trunk']}"
    ]
    milestones = [
        each
        for each in facts["milestones"]
        if each["complete"] < each["total"] or len(facts["milestones"]) <= _ROWS
    ]
    lines += _section("", [_bar(each, facts["milestone"]) for each in milestones])
    lines += [f"Running: looptk {run['kind']}, pid {run['pid']}{_age(run['since'])}"] if run else []
    lines += (
        _section("", [one_line(f"{each['id']} {each['text']}", 200) for each in run["activity"]])
        if run
        else []
    )
    lines += _section(
        "Claimed",
        [f"{each['id']} by {each['owner']}{_age(each['since'])}" for each in facts["claims"]],
    )
    waiting = {each["id"]: each["why"] for each in facts["waiting"]}
    ready = [name for name in facts["ready"] if name not in waiting]
    lines += [f"Ready: {listed(ready, _ROWS)}"] if ready else []
    lines += _section("Waiting", [f"{name} {why}" for name, why in waiting.items()])
    lines += [f"Open followups: {facts['open_followups']}"] if facts["open_followups"] else []
    return lines + (
        [f"Stopped with `{stop['stop']}`: {stop['why']}", f"Needs you: {stop['needs']}"]
        if stop
        else []
    )


def _section(title: str, rows: list[str]) -> list[str]:
    more = [f"and {len(rows) - _ROWS} more"] if len(rows) > _ROWS else []
    return [f"{title}:"] * bool(title and rows) + [
        f"  {one_line(row) if title else row}" for row in rows[:_ROWS] + more
    ]


def _bar(milestone: dict[str, Any], current: str | None) -> str:
    filled = 20 * milestone["complete"] // milestone["total"]
    bar = f"[{'#' * filled:.<20}] {milestone['complete']}/{milestone['total']}"
    return f"{one_line(milestone['name'], 12) or '-':<5} {bar}{'  open' if milestone['name'] == current else ''}"


def _age(since: str) -> str:
    try:
        minutes = int(
            (
                datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(since)
            ).total_seconds()
            // 60
        )
    except (ValueError, TypeError):
        return ""
    return (
        f", for {minutes // 60} h {minutes % 60} min"
        if minutes >= 60
        else f", for {max(minutes, 0)} min"
    )
