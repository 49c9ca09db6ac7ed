import signal
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from looptk.cli import notify, progress, reports
from looptk.cli import options as common
from looptk.cli.console import Console, write
from looptk.daemon import services
from looptk.daemon.daemon import Daemon
from looptk.loop.choosing import Options
from looptk.project import run_lock as running
from looptk.project.project import Project
from looptk.project.stops import Reason
from looptk.task.report import Report


def arguments(parser: ArgumentParser) -> None:
    common.looping(parser)
    parser.add_argument(
        "--poll",
        action="store_true",
        help="poll for changes, on a file system that sends no events",
    )
    parser.add_argument(
        "--print-unit",
        choices=services.KINDS,
        help="print a service file for this repository, and exit",
    )


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    if options.print_unit:
        unit = services.unit(options.print_unit, project.home, Path(sys.executable))
        console.result({"unit": unit}, unit.rstrip("\n"))
        return 0

    def on_report(project: Project, report: Report) -> None:
        if report.tasks or not (report.stop is Reason.DONE or interruption.is_set()):
            write(sys.stderr if console.as_json else sys.stdout, reports.of_run(report.as_json()))
            notify.send(project, report.as_json(), console)

    interruption, wanted = (
        progress.Interruption(),
        Options(keep_going=options.keep_going, lanes=options.lanes, unattended=True),
    )
    with (
        interruption.listening(),
        running.exclusively(project, "daemon"),
        progress.observer(console, live=False) as observe,
    ):
        vigil = Daemon(
            project, wanted, running.publishing(project, observe), on_report, options.poll
        )
        interruption.then = vigil.end
        vigil.keep()
    console.result({"runs": vigil.entries}, "")
    return 130 if interruption.signal == signal.SIGINT else 0
