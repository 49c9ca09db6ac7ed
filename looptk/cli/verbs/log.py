import codecs
import sys
import time
from argparse import ArgumentParser, Namespace

from looptk.cli import options as common
from looptk.cli.console import Console, write
from looptk.errors import LooptkError, Refusal
from looptk.process.logs import Follower
from looptk.project import claims as claiming
from looptk.project import journal
from looptk.text import printable


def arguments(parser: ArgumentParser) -> None:
    common.task(parser)
    parser.add_argument(
        "-f",
        "--follow",
        action="store_true",
        help="keep printing for as long as the task is claimed",
    )


def run(options: Namespace, console: Console) -> int:
    if options.follow and options.json:
        raise LooptkError("--json prints one object, so it cannot follow. Leave one of them out.")
    project = console.project()
    name = claiming.require_task(project, options.id, options.owner)
    paths = journal.logs(project, name)
    path = next((path for path in paths if path.exists()), paths[0])
    if not path.exists() and not (
        options.follow and project.backlog()[name].id in claiming.held(project)
    ):
        project.backlog()[name]
        raise Refusal(f"No agent has printed anything for {name}.")
    follower, decoder = Follower(path), codecs.getincrementaldecoder("utf-8")("replace")
    if not options.follow:
        text = printable(follower.read().decode(errors="replace"))
        console.result({"id": name, "path": str(path), "text": text}, text.rstrip("\n"))
        return 0
    while True:
        claimed = name in project.markers.read()
        write(sys.stdout, decoder.decode(follower.read()), end="")
        if not claimed:
            return 0
        time.sleep(0.1)
