import datetime
from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli.console import Console
from looptk.commands.status import overview
from looptk.state.claims import LOOP
from looptk.text import counted, listed, one_line

Facts = dict[str, Any]

_MOST_ROWS = 6
_BAR_WIDTH = 20
_LONGEST_ADVICE = 300
"""A stop's advice may end in a program's whole output."""


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    facts = overview(console.project())
    lines = [*_progress(facts), *_running(facts["running"]), *_rows(facts), *_for_a_person(facts)]
    console.result(facts, "\n".join(lines))
    return 0


def _progress(facts: Facts) -> list[str]:
    complete = facts["counts"].get("COMPLETE", 0)
    total = counted(sum(facts["counts"].values()), "row")
    milestones = facts["milestones"]
    if len(milestones) > _MOST_ROWS:
        milestones = [each for each in milestones if each["complete"] < each["total"]]
    bars = [_bar(each, facts["milestone"]) for each in milestones]
    return [f"{complete} of {total} complete on {facts['trunk']}", *_first_few(bars)]


def _bar(milestone: Facts, open_milestone: str | None) -> str:
    name = one_line(milestone["name"], 12) or "rows"
    filled = "#" * (_BAR_WIDTH * milestone["complete"] // milestone["total"])
    bar = f"{name:<5} [{filled:.<{_BAR_WIDTH}}] {milestone['complete']}/{milestone['total']}"
    if milestone["name"] == open_milestone:
        return f"{bar}  open"
    return bar


def _running(run: Facts | None) -> list[str]:
    if not run:
        return []
    lanes = [one_line(f"{each['id']} {each['text']}", 200) for each in run["activity"]]
    heading = f"Running: looptk {run['kind']}, pid {run['pid']}{_age(run['since'])}"
    return [heading, *_first_few(lanes)]


def _rows(facts: Facts) -> list[str]:
    claims = [f"{each['id']} by {each['owner']}{_age(each['since'])}" for each in facts["claims"]]
    waiting = {each["id"]: each["why"] for each in facts["waiting"]}
    ready = [name for name in facts["ready"] if name not in waiting]
    lines = _section("Claimed", claims)
    has_the_loops = any(each["owner"].startswith(LOOP) for each in facts["claims"])
    if has_the_loops and not facts["running"]:
        lines.append("The loop's run has died. To take its work up again, run: looptk run")
    if ready:
        lines.append(f"Ready: {listed(ready, _MOST_ROWS)}")
    lines += _section("Waiting", [f"{name} {why}" for name, why in waiting.items()])
    set_aside = [f"{each['id']} ({each['why']})" for each in facts["set_aside"]]
    return lines + _section("Set aside, until `looptk retry ID`", set_aside)


def _for_a_person(facts: Facts) -> list[str]:
    lines = []
    if facts["open_followups"]:
        lines.append(f"Open followups: {facts['open_followups']}. See: looptk followup list")
    stop = facts["stop"]
    if stop:
        lines.append(f"Stopped with `{stop['stop']}`: {stop['why']}")
        lines.append(f"Needs you: {one_line(stop['needs'], _LONGEST_ADVICE)}")
        if len(stop["needs"]) > _LONGEST_ADVICE:
            lines.append("NEXT.md has the rest.")
    return lines


def _section(title: str, rows: list[str]) -> list[str]:
    if not rows:
        return []
    return [f"{title}:", *_first_few([one_line(row) for row in rows])]


def _first_few(rows: list[str]) -> list[str]:
    lines = [f"  {row}" for row in rows[:_MOST_ROWS]]
    if len(rows) > _MOST_ROWS:
        lines.append(f"  and {len(rows) - _MOST_ROWS} more")
    return lines


def _age(since: str) -> str:
    """Return words such as ", for 5 min"; nothing for a time that cannot be read."""
    try:
        age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(since)
    except (ValueError, TypeError):
        return ""
    hours, minutes = divmod(max(int(age.total_seconds() // 60), 0), 60)
    if hours:
        return f", for {hours} h {minutes} min"
    return f", for {minutes} min"
