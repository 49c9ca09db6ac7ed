from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli import reports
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


def _table(header: list[str], rows: list[list[object]]) -> str:
    cells = [[inert(str(cell or "")).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])


def _markdown(report: dict[str, Any]) -> str:
    milestone = f"{inert(report['milestone'])}: " if report["milestone"] else ""
    parts = [f"# {milestone}stopped with `{report['stop']}`", f"Why: {inert(report['why'])}."]
    if tasks := [
        [t["id"], t["outcome"], str(t["assists"]), (t["commit"] or "")[:8], t["note"]]
        for t in report["tasks"]
    ]:
        parts += ["## Tasks", _table(["task", "outcome", "assists", "commit", "note"], tasks)]
    parts += ["## Usage", f"Total: {reports.usage(report['usage'] or {})}"]
    if spending := [
        [s["task"], s["role"], s["model"] or "absent", reports.usage(s)] for s in report["spending"]
    ]:
        parts.append(_table(["task", "role", "model", "usage"], spending))
    parts += [f"Note: {inert(note)}" for note in report["notes"]]
    return "\n\n".join(
        parts + (["## What needs you", fenced(report["needs"])] if report["needs"] else [])
    )


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    report = journal.last_report(project)
    if not report:
        raise Refusal(
            "No run has stopped here yet, so there is no report. To start one, run: looptk run"
        )
    if options.html is not None:
        from looptk.cli import page

        path = (
            console.cwd() / options.html if options.html else project.runtime / "looptk-report.html"
        )
        path.write_text(page.render(project, report), encoding="utf-8")
        console.result({**report, "path": str(path)}, str(path))
        return 0
    console.result(report, _markdown(report) if options.markdown else reports.of_run(report))
    return 0
