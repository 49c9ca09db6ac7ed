import shlex
from argparse import ArgumentParser, Namespace

from looptk.cli import options as common
from looptk.cli import progress, reports
from looptk.cli.console import Console
from looptk.commands import verifying
from looptk.pipeline import statuses
from looptk.project.project import Project
from looptk.text import counted


def arguments(parser: ArgumentParser) -> None:
    common.task(parser)
    parser.add_argument(
        "--all",
        action="store_true",
        help="test trunk once and correct every row that has a linked test",
    )


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    name = verifying.subject(project, options.id, options.owner, options.all)
    if name is None:
        return _every_row(project, console)
    with progress.session(project, console) as session:
        verdict = verifying.verify_task(session, name).as_json()
    passed = (
        f"is COMPLETE, as of {verdict['commit'][:8]}."
        if verdict["commit"]
        else "is COMPLETE, and its test passes."
    )
    if project.repository.here and not project.repository.here.exists():
        passed += f" Its worktree is gone, so: cd {shlex.quote(str(project.home))}"
    console.result(
        verdict,
        reports.of_verdict(
            verdict, passed, "is reopened:" if verdict["changed"] else "is not done:"
        ),
    )
    return 0 if verdict["passed"] else 1


def _every_row(project: Project, console: Console) -> int:
    with progress.session(project, console) as session:
        rows = statuses.on_trunk(session, None)
    failing = [row for row in rows if row.objections]
    lines = [f"{row.id} is reopened: {row.objections[0].summary}" for row in failing if row.changed]
    lines += [f"{row.id} is now COMPLETE." for row in rows if row.changed and not row.objections]
    lines.append(
        f"Of {counted(len(rows), 'row')} with a linked test, {len(rows) - len(failing)} pass and {len(failing)} do not."
    )
    console.result(verifying.summary(rows), "\n".join(lines))
    return 1 if failing else 0
