"""Results, in words."""

from typing import Any

from looptk.text import counted, one_line


def of_run(report: dict[str, Any]) -> str:
    milestone = f"{report['milestone']}: " if report["milestone"] else ""
    lines = [f"{milestone}stopped with `{report['stop']}`: {report['why']}."]
    width = max((len(task["id"]) for task in report["tasks"]), default=0)
    for task in report["tasks"]:
        facts = [(task["commit"] or "")[:8], counted(task["assists"], "assist"), task["note"]]
        lines.append(f"  {one_line(task['id']):<{width}}  {task['outcome']:<7}  {'  '.join(filter(None, facts))}")
    if report["needs"]:
        lines += ["", "What needs you:", *(f"  {line}" for line in report["needs"].splitlines())]
    return "\n".join(lines)


def of_verdict(verdict: dict[str, Any], passed: str, failed: str) -> str:
    lines = [f"{verdict['id']} {passed if verdict['passed'] else failed}"]
    for objection in verdict["objections"]:
        lines += [f"- {objection['summary']}", *(f"    {line}" for line in objection["detail"].splitlines())]
    return "\n".join(lines + [f"Set aside, so it does not land: {path}" for path in verdict["set_aside"]])


def of_rehearsal(plan: dict[str, Any]) -> str:
    lines = [
        f"Would run {' -> '.join(plan['stages'])} on, if each lands:" if plan["plan"] else "Would work on nothing."
    ]
    lines += [
        f"  {one_line(task['id'])}  {one_line(task['text'], 60)}  ({task['test'] or 'no test'})"
        for task in plan["plan"]
    ]
    lines += [f"  not {one_line(each['id'])}: it {each['why']}" for each in plan["waiting"][:10]]
    lines += [f"{name}: {line}" for name, line in plan["commands"].items()]
    return "\n".join([*lines, f"Then it would stop with `{plan['stop']}`."])
