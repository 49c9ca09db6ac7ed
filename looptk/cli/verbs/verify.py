import shlex
from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli import progress, reports
from looptk.cli.console import Console
from looptk.cli.options import add_task
from looptk.commands import steps
from looptk.commands.steps import Caller
from looptk.project.project import Project
from looptk.state.requirements import Status
from looptk.text import counted

_HELD_THOUGH_ITS_TEST_PASSES = ("placeholder", "review")


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)
    parser.add_argument(
        "--all",
        action="store_true",
        help="test trunk once and correct every row that has a linked test",
    )


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    with progress.session(project, console) as session:
        facts = steps.verify(session, options.id, Caller.named(options.owner), options.all)
    if options.all:
        console.result(facts, _of_every_row(facts["rows"]))
    else:
        console.result(facts, reports.of_verdict(facts, _headline(facts, project)))
    return 0 if facts["passed"] else 1


def _headline(verdict: dict[str, Any], project: Project) -> str:
    if not verdict["passed"]:
        return "is reopened:" if verdict["changed"] else "is not done:"
    if not verdict["commit"]:
        return "is COMPLETE, and its test passes."
    headline = f"is COMPLETE, as of {verdict['commit'][:8]}."
    if verdict["status"] == Status.PARTIAL:
        headline = f"is proposed, and awaits its merge: {verdict['url'] or verdict['commit'][:8]}"
    started_in = project.repository.here
    if started_in and not started_in.exists():
        headline += f" Its worktree is gone, so: cd {shlex.quote(str(project.home.path))}"
    return headline


def _of_every_row(rows: list[dict[str, Any]]) -> str:
    passing = [row for row in rows if row["passed"]]
    failing = [row for row in rows if not row["passed"]]
    lines = []
    for row in failing:
        first = row["objections"][0]
        if row["changed"]:
            lines.append(f"{row['id']} is reopened: {first['summary']}")
        elif first["rule"] in _HELD_THOUGH_ITS_TEST_PASSES:
            lines.append(f"{row['id']} stays open: {first['summary']}")
    lines += [f"{row['id']} is now COMPLETE." for row in passing if row["changed"]]
    tested = counted(len(rows), "row")
    lines.append(f"Of {tested} with a linked test, {len(passing)} pass and {len(failing)} do not.")
    return "\n".join(lines)
