from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli import page, reports, tasks
from looptk.cli.console import Console
from looptk.commands import morning
from looptk.referee.results import Doubt
from looptk.resources import fenced
from looptk.state.markdown import inert


def arguments(parser: ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--markdown", action="store_true", help="print it as Markdown")
    form.add_argument(
        "--html", nargs="?", const="", metavar="FILE", help="write one page, and print its path"
    )


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    report = morning.report(project)
    if options.html is not None:
        path = project.runtime / "looptk-report.html"
        if options.html:
            path = console.cwd() / options.html
        path.write_text(page.render(project, report), encoding="utf-8")
        console.result({**report, "path": str(path)}, str(path))
    elif options.markdown:
        console.result(report, _markdown(report))
    else:
        console.result(report, reports.of_run(report))
    return 0


def _markdown(report: dict[str, Any]) -> str:
    title = f"stopped with `{report['stop']}`"
    if report["milestone"]:
        title = f"{inert(report['milestone'])}: {title}"
    parts = [f"# {title}", f"Why: {inert(report['why'])}."]
    needs = [f"- {inert(_need(each))}" for each in report["needs_you"]]
    if report["needs"] or needs:
        stop = fenced(report["needs"]) if report["needs"] else ""
        parts += ["## What needs you", *filter(None, [stop, "\n".join(needs)])]
    groups = tasks.grouped(report)
    every = [*groups.stopped, *groups.doubted, *groups.rest]
    doubts = [f"{task['id']}: {Doubt(**each)}" for task in every for each in task["doubts"]]
    if doubts:
        parts += ["## Doubts", "\n".join(f"- {inert(doubt)}" for doubt in doubts)]
    if every:
        parts += ["## Tasks", _table_of_tasks(every)]
    parts += ["## Usage", f"Total: {tasks.usage(report['usage'] or {})}"]
    if report["spending"]:
        parts.append(_table_of_spending(report["spending"]))
    parts += [f"Note: {inert(note)}" for note in report["notes"]]
    return "\n\n".join(parts)


def _need(entry: dict[str, Any]) -> str:
    return f"{entry['id']}: {entry['what'].rstrip('.')}. Run: {entry['command']}"


def _table_of_tasks(every: list[dict[str, Any]]) -> str:
    rows = []
    for task in every:
        commit = (task["commit"] or "")[:8]
        row = [task["id"], task["outcome"], str(task["assists"]), commit, task["note"]]
        row += [
            task["proof"] or "",
            tasks.size_of(task),
            task["summary"],
            " ".join(task["findings"]),
        ]
        rows.append(row)
    header = [
        "task",
        "outcome",
        "assists",
        "commit",
        "note",
        "proof",
        "diff",
        "summary",
        "findings",
    ]
    return _table(header, rows)


def _table_of_spending(spending: list[dict[str, Any]]) -> str:
    rows = [
        [each["task"], each["role"], each["model"] or "absent", tasks.usage(each)]
        for each in spending
    ]
    return _table(["task", "role", "model", "usage"], rows)


def _table(header: list[str], rows: list[list[str]]) -> str:
    cells = [[inert(cell).replace("|", "\\|") for cell in row] for row in rows]
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *cells])
