from argparse import ArgumentParser, Namespace

from looptk.cli import options as common
from looptk.cli import progress, reports
from looptk.cli.console import Console
from looptk.commands import verifying
from looptk.project import claims as claiming


def arguments(parser: ArgumentParser) -> None:
    common.task(parser)


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    name = claiming.require_task(project, options.id, options.owner)
    with progress.session(project, console) as session:
        verdict = verifying.check_task(session, name).as_json()
    console.result(
        verdict,
        reports.of_verdict(
            verdict,
            "passes the guard and its test. To land it: looptk verify",
            "does not pass yet:",
        ),
    )
    return 0 if verdict["passed"] else 1
