from argparse import ArgumentParser, Namespace

from looptk.cli import options as common
from looptk.cli.console import Console
from looptk.errors import Refusal
from looptk.loop import claiming
from looptk.state import files
from looptk.text import printable, slug


def arguments(parser: ArgumentParser) -> None:
    common.task(parser)


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    name = claiming.require_task(project, options.id, options.owner)
    path = project.runtime / "logs" / f"{slug(name)}.log"
    if (data := files.read(path)) is None:
        project.backlog()[name]
        raise Refusal(f"No agent has printed anything for {name}.")
    text = printable(data.decode(errors="replace"))
    console.result({"id": name, "path": str(path), "text": text}, text.rstrip("\n"))
    return 0
