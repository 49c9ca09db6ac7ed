from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from looptk.cli import notify, progress, reports
from looptk.cli.console import INTERRUPTED, Console
from looptk.cli.interruption import Interruption
from looptk.cli.options import add_looping, positive
from looptk.loop import once
from looptk.loop.engine import Loop
from looptk.loop.selection import Options
from looptk.pipeline.span import STEPS, Span
from looptk.project import run_lock
from looptk.project.project import Project
from looptk.task.session import open_session


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="work on these rows only")
    parser.add_argument(
        "--max-tasks",
        type=positive,
        metavar="N",
        help="stop after N landings (default: limits.tasks)",
    )
    add_looping(parser)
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
    project = console.project()
    wanted = Options(
        ids=tuple(options.ids),
        max_tasks=options.max_tasks,
        keep_going=options.keep_going,
        span=Span(options.first, options.last),
        lanes=options.lanes,
        once=options.once,
    )
    if options.dry_run:
        from looptk.loop import dry_run  # late: it needs the whole pipeline

        plan = dry_run.plan(project, wanted)
        console.result(plan, reports.of_dry_run(plan))
        return 0
    return run_loop(project, wanted, console)


def run_loop(
    project: Project, options: Options, console: Console, extra: Mapping[str, object] | None = None
) -> int:
    """Run the loop, print its report with the `extra` keys, and return the exit status."""
    facts = dict(extra or {})
    is_news = True
    interruption = Interruption()
    with (
        run_lock.exclusively(project.runtime, "run"),
        interruption.listening(),
        progress.observer(console) as observe,
    ):
        session = open_session(project, run_lock.publishing(project.runtime, observe), interruption)
        if options.once:
            iteration = once.iterate(session, options)
            report = iteration.report
            is_news = iteration.is_news
            facts["wake_after"] = iteration.wake_after
        else:
            report = Loop(session, options).run()

    console.result(report.as_json() | facts, reports.of_run(report.as_json()))
    if is_news:
        notify.send(project, report.as_json(), console.warn)
    return INTERRUPTED if interruption.was_ctrl_c else report.stop.exit_status
