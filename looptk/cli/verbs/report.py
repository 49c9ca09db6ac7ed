from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli import page, reports
from looptk.cli.console import Console
from looptk.errors import Refusal
from looptk.project import journal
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
    report = journal.last_report(project.runtime)
    if not report:
        raise Refusal(
            "No run has stopped here yet, so there is no report. To start one, run: looptk run"
        )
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
    if report["tasks"]:
        parts += ["## Tasks", _table_of_tasks(report["tasks"])]
    parts += ["## Usage", f"Total: {reports.usage(report['usage'] or {})}"]
    if report["spending"]:
        parts.append(_table_of_spending(report["spending"]))
    parts += [f"Note: {inert(note)}" for note in report["notes"]]
    doubts = reports.doubts_of(report["tasks"])
    if doubts:
        parts += ["## Doubts", "\n".join(f"- {inert(doubt)}" for doubt in doubts)]
    if report["needs"]:
        parts += ["## What needs you", fenced(report["needs"])]
    return "\n\n".join(parts)


def _table_of_tasks(tasks: list[dict[str, Any]]) -> str:
    rows = []
    for task in tasks:
        commit = (task["commit"] or "")[:8]
        rows.append([task["id"], task["outcome"], str(task["assists"]), commit, task["note"]])
    return _table(["task", "outcome", "assists", "commit", "note"], rows)


def _table_of_spending(spending: list[dict[str, Any]]) -> str:
    rows = [
        [each["task"], each["role"], each["model"] or "absent", reports.usage(each)]
        for each in spending
    ]
    return _table(["task", "role", "model", "usage"], rows)


def _table(header: list[str], rows: list[list[str]]) -> str:
    cells = [[inert(cell).replace("|", "\\|") for cell in row] for row in rows]
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *cells])
