from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.cli.verbs.run import run_loop
from looptk.loop.choosing import Options
from looptk.loop.onboarding import demo
from looptk.loop.project import Project


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    root = demo.create()
    console.tell(f"A project with two open requirements is in {root}")
    console.tell("Its agent is a script, not a model. It first weakens a test, and then does the work.\n")
    project = Project(root, console.warn)
    status = run_loop(project, Options(), console, {"project": str(root)})
    history = project.repository.git(
        "log", "--format=%h %s%n%w(0,8,8)%b", "--no-color", "--no-show-signature", "--max-count=2", project.trunk_ref
    )
    console.tell(f"\nOn trunk now:\n{history.rstrip()}")
    return status
