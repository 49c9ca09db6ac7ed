import codecs
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from looptk.cli.console import Console, write
from looptk.cli.options import add_task
from looptk.errors import LooptkError, Refusal
from looptk.process.logs import Follower
from looptk.project import claims, journal
from looptk.project.project import Project
from looptk.text import printable


def arguments(parser: ArgumentParser) -> None:
    add_task(parser)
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
    name = claims.require_task(project, options.id, claims.owner_named(options.owner))
    path = journal.output_of(project.runtime, name)
    if not path.exists():
        project.files.backlog().require(name)
        may_print_yet = options.follow and name in claims.held(project)
        if not may_print_yet:
            raise Refusal(f"No agent has printed anything for {name}.")

    if options.follow:
        _follow(path, name, project)
    else:
        text = printable(Follower(path).read().decode(errors="replace"))
        console.result({"id": name, "path": str(path), "text": text}, text.rstrip("\n"))
    return 0


def _follow(path: Path, name: str, project: Project) -> None:
    follower = Follower(path)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    while True:
        # Asked before reading, so that the last words are not missed.
        is_claimed = name in claims.held(project)
        write(sys.stdout, decoder.decode(follower.read()), end="")
        if not is_claimed:
            return
        time.sleep(0.1)
