"""Results, in words."""

from typing import Any

from looptk.text import counted, one_line


def of_run(report: dict[str, Any]) -> str:
    milestone = f"{report['milestone']}: " if report["milestone"] else ""
    lines = [f"{milestone}stopped with `{report['stop']}`: {report['why']}."]
    width = max((len(task["id"]) for task in report["tasks"]), default=0)
    for task in report["tasks"]:
        facts = [(task["commit"] or "")[:8], counted(task["assists"], "assist"), task["note"]]
        lines.append(
            f"  {one_line(task['id']):<{width}}  {task['outcome']:<7}  {'  '.join(filter(None, facts))}"
        )
    if report["spending"]:
        lines += ["", f"Usage: {usage(report['usage'])}"]
        reported = [each for each in report["spending"] if usage(each) != usage({})]
        lines += [
            f"  {one_line(each['task'])} {each['role']}, {each['model'] or 'model absent'}: {usage(each)}"
            for each in reported
        ]
    lines += [f"Note: {note}" for note in report["notes"]]
    if report["needs"]:
        lines += ["", "What needs you:", *(f"  {line}" for line in report["needs"].splitlines())]
    return "\n".join(lines)


def usage(figures: dict[str, Any]) -> str:
    names = {
        "input_tokens": "in",
        "output_tokens": "out",
        "cache_read_tokens": "cache read",
        "cache_write_tokens": "cache write",
    }
    counts = [
        f"{figures[key]:,.0f} {name}"
        for key, name in names.items()
        if figures.get(key) or (figures.get(key) == 0 and "cache" not in key)
    ]
    cost = (
        "absent"
        if figures.get("cost") is None
        else f"${figures['cost']:.{2 if figures['cost'] >= 0.1 else 4}f}"
    )
    return f"tokens {', '.join(counts) or 'absent'}; cost {cost}{' (absent for some calls)' if figures.get('partial') else ''}"


def of_verdict(verdict: dict[str, Any], passed: str, failed: str) -> str:
    lines = [f"{verdict['id']} {passed if verdict['passed'] else failed}"]
    for objection in verdict["objections"]:
        lines += [
            f"- {objection['summary']}",
            *(f"    {line}" for line in objection["detail"].splitlines()),
        ]
    return "\n".join(
        lines + [f"Set aside, so it does not land: {path}" for path in verdict["set_aside"]]
    )


def of_rehearsal(plan: dict[str, Any]) -> str:
    lines = [
        f"Would run {' -> '.join(plan['stages'])} on, if each lands:"
        if plan["plan"]
        else "Would work on nothing."
    ]
    lines += [
        f"  {one_line(task['id'])}  {one_line(task['text'], 60)}  ({task['test'] or 'no test'})"
        for task in plan["plan"]
    ]
    lines += [f"  not {one_line(each['id'])}: it {each['why']}" for each in plan["waiting"][:10]]
    lines += [f"{name}: {line}" for name, line in plan["commands"].items()]
    return "\n".join([*lines, f"Then it would stop with `{plan['stop']}`."])
