from argparse import ArgumentParser, Namespace

from looptk.agents.adapters.registry import ADAPTERS
from looptk.cli.console import Console
from looptk.cli.verbs.run import run_loop
from looptk.commands.init import demo
from looptk.commands.opening import open_project
from looptk.loop.selection import Options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--agent",
        choices=ADAPTERS.names(),
        help="use this real agent, at its usual cost, in place of the script",
    )


def run(options: Namespace, console: Console) -> int:
    root = demo.create(options.agent)
    console.tell(f"A project with two open requirements is in {root}")
    scripted = "a script, not a model. It first weakens a test, and then does the work"
    console.tell(f"Its agent is {options.agent or scripted}.\n")
    project = open_project(root, console.warn)
    status = run_loop(project, Options(), console, {"project": str(root)})
    history = project.repository.git(
        "log",
        "--format=%h %s%n%w(0,8,8)%b",
        "--no-color",
        "--no-show-signature",
        "--max-count=2",
        project.trunk.ref,
    )
    console.tell(f"\nOn trunk now:\n{history.rstrip()}")
    return status
