"""Words for one task of a report, which the terminal, Markdown and the page share."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from looptk.referee.results import Doubt
from looptk.text import counted, one_line

Facts = dict[str, Any]

PROOFS = {
    "test": "proved by its test",
    "model-test": "proved by a model's test",
    "review": "closed by review, with no test",
}


class Groups(NamedTuple):
    """A report's tasks, in the order in which a person should read them."""

    stopped: list[Facts]
    doubted: list[Facts]
    rest: list[Facts]


def grouped(report: Facts) -> Groups:
    every = [*report.get("earlier", ()), *report["tasks"]]
    closed = [task for task in every if task["outcome"] != "stopped"]
    return Groups(
        stopped=[task for task in every if task["outcome"] == "stopped"],
        doubted=[task for task in closed if task["doubts"]],
        rest=[task for task in closed if not task["doubts"]],
    )


def facts_of(task: Facts) -> str:
    """Return its commit, its proof, the size of its diff, its attempts and its cost."""
    facts = [(task["commit"] or "")[:8], PROOFS.get(task["proof"], ""), size_of(task)]
    if task["attempts"]:
        facts.append(counted(task["attempts"], "attempt"))
    if task.get("coder"):
        facts.append(f"by {one_line(task['coder'])}")
    cost = (task["usage"] or {}).get("cost")
    if cost is not None:
        facts.append(_dollars(cost))
    return " · ".join(filter(None, [*facts, task.get("note"), task.get("url")]))


def size_of(task: Facts) -> str:
    diff = task["diff"]
    if not diff or not diff["files"]:
        return ""
    return f"+{diff['added']} -{diff['removed']} in {counted(diff['files'], 'file')}"


def doubts_of(task: Facts) -> list[str]:
    """Return a line for each doubt, with the code that it points at under it."""
    lines = []
    for doubt in task["doubts"]:
        lines.append(one_line(str(Doubt(**doubt))))
        lines += indented(filter(None, [code_at(doubt, task)]), by=4)
    return lines


def asks_of(asks: Iterable[Facts]) -> list[str]:
    return [one_line(f"{each['text']} ({each['rule']})") for each in asks]


def code_at(doubt: Facts, task: Facts) -> str:
    return str(task["lines"].get(f"{doubt['path']}:{doubt['line']}", ""))


def indented(lines: Iterable[str], by: int = 2) -> list[str]:
    return [" " * by + line for line in lines]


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
