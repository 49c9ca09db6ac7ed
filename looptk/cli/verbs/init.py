import dataclasses
import shlex
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from looptk.agents.adapters.registry import ADAPTERS
from looptk.cli import progress
from looptk.cli.console import Console
from looptk.commands.init import own_trunk
from looptk.commands.init.initialise import Done, Wishes, initialise
from looptk.commands.opening import open_project
from looptk.config import FILE
from looptk.text import listed


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trunk",
        metavar="BRANCH",
        help="land on this branch, checked out in a worktree of its own",
    )
    parser.add_argument(
        "--agent",
        choices=ADAPTERS.names(),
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
        own_trunk.check_out(project, options.trunk)
        project = open_project(console.cwd(), console.warn, trunk=options.trunk)
    wishes = Wishes(
        agent=options.agent,
        command=options.command,
        from_tests=options.from_tests,
        known_failing=options.known_failing,
        hooks=not options.no_hooks,
    )
    with progress.session(project, console, live=False) as session:
        done = initialise(session, wishes, console.ask)

    trunk = project.trunk.name
    lines = [*_what_was_done(done), "", "Next:"]
    lines += [f"  {step}" for step in _next_steps(done, project.repository.here)]
    if FILE in done.written and options.trunk is None:
        advice = f"To keep it off that branch, commit nothing here, and run: {_elsewhere(wishes)}"
        lines += ["", f"Work lands on {trunk}. {advice}"]
    facts = {**dataclasses.asdict(done), "home": str(done.home), "trunk": trunk}
    console.result(facts, "\n".join(lines))
    return 0


def _elsewhere(wishes: Wishes) -> str:
    """Return the command that sets the same agent up on a trunk of looptk's own."""
    words = ["looptk", "init", "--trunk", "nightly"]
    if wishes.agent:
        words += ["--agent", wishes.agent]
    if wishes.command:
        words += ["--command", wishes.command]
    return shlex.join(words)


def _what_was_done(done: Done) -> list[str]:
    lines = list(done.notes)
    if done.written:
        lines.append(f"Wrote {', '.join(done.written)}.")
    if done.kept:
        lines.append(f"Left as they were: {', '.join(done.kept)}.")
    if done.rows:
        advice = "Say in each what you want, if its test's name does not."
        lines.append(f"New rows: {listed(done.rows)}. {advice}")
    return lines


def _next_steps(done: Done, started_in: Path | None) -> list[str]:
    steps = []
    if done.home != started_in:
        steps.append(f"cd {shlex.quote(str(done.home))}")
    steps += done.todo
    if done.written:
        files = shlex.join(dict.fromkeys([*done.written, *done.uncommitted]))
        steps.append(f"git add {files} && git commit -m {shlex.quote(done.subject)}")
    if done.needs_a_row:
        steps.append("looptk add 'what to do'")
    return [*steps, "looptk run"]
