import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from looptk.cli import notify, progress, reports
from looptk.cli.console import INTERRUPTED, Console, write
from looptk.cli.interruption import Interruption
from looptk.cli.options import add_looping
from looptk.daemon.daemon import Daemon
from looptk.loop.selection import Options
from looptk.project import run_lock, services
from looptk.project.project import Project
from looptk.project.stops import Reason
from looptk.task.report import Report


def arguments(parser: ArgumentParser) -> None:
    add_looping(parser)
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
        unit = services.unit(options.print_unit, project.home.path, Path(sys.executable))
        console.result({"unit": unit}, unit.rstrip("\n"))
        return 0

    interruption = Interruption()

    def on_report(project: Project, report: Report) -> None:
        is_uneventful = report.stop is Reason.DONE or interruption.is_set()
        if report.tasks or not is_uneventful:
            _announce(project, report, console)

    wanted = Options(keep_going=options.keep_going, lanes=options.lanes, unattended=True)
    with progress.observer(console, live=False) as observe:
        publish = run_lock.publishing(project.runtime, observe)
        daemon = Daemon(project, wanted, publish, on_report, options.poll)
        with (
            interruption.listening(then=daemon.end),
            run_lock.exclusively(project.runtime, "daemon"),
        ):
            daemon.serve()
    console.result({"runs": daemon.runs}, "")
    return INTERRUPTED if interruption.was_ctrl_c else 0


def _announce(project: Project, report: Report, console: Console) -> None:
    stream = sys.stderr if console.as_json else sys.stdout
    write(stream, reports.of_run(report.as_json()))
    notify.send(project, report.as_json(), console.warn)
