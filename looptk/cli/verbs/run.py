import dataclasses
import signal
from argparse import ArgumentParser, Namespace

from looptk.cli import notify, progress, reports
from looptk.cli import options as common
from looptk.cli.console import Console
from looptk.loop import dry_run as rehearsal
from looptk.loop import once
from looptk.loop.choosing import Options
from looptk.loop.engine import Loop
from looptk.pipeline.sequence import STEPS, Span
from looptk.project import run_lock as running
from looptk.project.project import Project


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="work on these rows only")
    parser.add_argument(
        "--max-tasks",
        type=common.positive,
        metavar="N",
        help="stop after N landings (default: limits.tasks)",
    )
    common.looping(parser)
    parser.add_argument(
        "--from",
        dest="first",
        choices=STEPS,
        metavar="STAGE",
        help=f"enter at this stage: {', '.join(STEPS)}",
    )
    parser.add_argument(
        "--until",
        dest="last",
        choices=STEPS,
        metavar="STAGE",
        help="leave after this stage, with the work on its branch",
    )
    parser.add_argument(
        "--once",
        action="store_true",
        help="do one iteration, for a scheduler, and say when to call again",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="show what would be done; run and write nothing"
    )


def run(options: Namespace, console: Console) -> int:
    project, wanted = (
        console.project(),
        Options(
            tuple(options.ids),
            options.max_tasks,
            options.keep_going,
            Span(options.first, options.last),
            options.lanes,
        ),
    )
    if options.dry_run:
        plan = rehearsal.rehearse(project, wanted)
        console.result(plan, reports.of_rehearsal(plan))
        return 0
    return run_loop(project, dataclasses.replace(wanted, once=options.once), console)


def run_loop(
    project: Project, options: Options, console: Console, extra: dict[str, str] | None = None
) -> int:
    interruption = progress.Interruption()
    with (
        running.exclusively(project, "run"),
        progress.session(project, console, interruption) as session,
    ):
        session.observe = running.publishing(project, session.observe)
        report, wake_after, is_news = (
            once.iterate(session, options)
            if options.once
            else (Loop(session, options).run(), 0, True)
        )
    timing = {"wake_after": wake_after} if wake_after else {}
    console.result(report.as_json() | (extra or {}) | timing, reports.of_run(report.as_json()))
    if is_news:
        notify.send(project, report.as_json(), console)
    return 130 if interruption.signal == signal.SIGINT else report.stop.exit_status
