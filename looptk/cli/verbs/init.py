import dataclasses
import shlex
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from looptk.cli import progress
from looptk.cli.console import Console, write
from looptk.commands.init import initialise
from looptk.commands.init.initialise import Done, Wishes
from looptk.commands.opening import open_project
from looptk.config import ADAPTERS
from looptk.project.project import Project
from looptk.text import listed


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trunk",
        metavar="BRANCH",
        help="land on this branch, checked out in a worktree of its own",
    )
    parser.add_argument(
        "--agent",
        choices=ADAPTERS,
        help="the agent to use, which also gets skills or a section in AGENTS.md",
    )
    parser.add_argument(
        "--known-failing",
        action="store_true",
        help="record today's failing tests as known, not as rows",
    )
    parser.add_argument("--command", metavar="LINE", help="the command line of your agent")
    parser.add_argument(
        "--from-tests",
        action=BooleanOptionalAction,
        help="make a row for each failing test (default: if there is no CSV)",
    )
    parser.add_argument(
        "--no-hooks",
        action="store_true",
        help="leave pre-commit's configuration and git's hooks alone",
    )


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    if options.trunk is not None:
        initialise.separate_trunk(project, options.trunk)
        project = open_project(console.cwd(), console.warn, trunk=options.trunk)
    with progress.session(project, console, live=False) as session:
        done = initialise.initialise(
            session,
            Wishes(
                options.agent,
                options.command,
                options.from_tests,
                options.known_failing,
                hooks=not options.no_hooks,
            ),
            _ask,
        )
    console.result(
        {**dataclasses.asdict(done), "home": str(done.home), "trunk": project.trunk},
        _text(done, project, options),
    )
    return 0


def _ask(question: str, default: bool) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return default
    with progress.interruptible():
        write(sys.stderr, f"{question} [{'Y/n' if default else 'y/N'}] ", end="")
        return {"y": True, "n": False}.get(sys.stdin.readline().strip().lower()[:1], default)


def _text(done: Done, project: Project, options: Namespace) -> str:
    lines = list(done.notes)
    lines += [f"Wrote {', '.join(done.written)}."] if done.written else []
    lines += [f"Left as they were: {', '.join(done.kept)}."] if done.kept else []
    lines += (
        [f"New rows: {listed(done.rows)}. Say in each what you want, if its test's name does not."]
        if done.rows
        else []
    )
    steps = [f"cd {shlex.quote(str(done.home))}"] if done.home != project.repository.here else []
    steps += done.todo
    if done.written:
        steps.append(f"git add {shlex.join(done.written)} && git commit -m 'Set up looptk'")
    lines += ["", "Next:", *(f"  {step}" for step in [*steps, "looptk run"])]
    if done.written and options.trunk is None:
        lines += [
            "",
            f"Work lands on {project.trunk}. To keep it off that branch, first run: looptk init --trunk nightly",
        ]
    return "\n".join(lines)
