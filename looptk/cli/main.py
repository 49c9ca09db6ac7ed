"""The command line. Each verb is a module with `arguments` and `run`, imported only when it is called."""

import argparse
import atexit
import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from looptk import __version__
from looptk.cli.console import Console
from looptk.errors import Cancelled, LooptkError, explained
from looptk.text import did_you_mean

VERBS = {
    "init": "set this repository up; overwrites nothing",
    "doctor": "check the set-up, and say how to mend what is wrong",
    "demo": "run the real loop on a small project in a temp folder",
    "run": "work through the backlog, until a stop",
    "daemon": "run again whenever files change; stays in the foreground",
    "stop": "cancel the run from another terminal; its work is kept",
    "resume": "clear a stop, unpark tasks and cross a milestone's boundary",
    "status": "progress, claims, what is ready and what needs you",
    "dashboard": "watch the lanes, their output and the cost, live",
    "next": "the next ready task",
    "claim": "claim a task and make its worktree",
    "draft": "have the architect write a task's phase document",
    "dispatch": "make one attempt with the coder, and check it",
    "review": "have the reviewer judge a task's work",
    "escalate": "have the architect decide how a failed task goes on",
    "check": "run the guard and the linked test on a task's work; writes nothing",
    "verify": "land a task's work through every gate, or test trunk and correct the CSV",
    "guard": "judge what is staged, or a range of commits, as the hooks do",
    "release": "give a claim up; unlanded work is kept",
    "import": "make rows from rexyMCP milestone folders or a Markdown checklist",
    "followup": "add, list, resolve or promote deferred work",
    "report": "print the last run's report again",
    "mcp": "serve next, claim, check, verify, release, status and followup to an agent, on stdio",
    "log": "what a task's agent printed",
    "completion": "print the completion script for bash, zsh or fish",
}
_BRIEF = ("next", "claim", "release", "guard")
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LooptkError(f"{message}. See: {self.prog} --help")


def _module(verb: str) -> ModuleType:
    return import_module(f"looptk.cli.verbs.{verb.replace('import', 'import_')}")


def parser_for(verb: str) -> argparse.ArgumentParser:
    parser = _Parser(prog=f"looptk {verb}", description=VERBS[verb], allow_abbrev=False)
    _module(verb).arguments(parser)
    parser.add_argument(
        "--json",
        action="store_true",
        help="print one JSON object on stdout, and nothing else there",
    )
    return parser


def _usage() -> str:
    verbs = "\n".join(f"  {verb:<11} {summary}" for verb, summary in VERBS.items())
    return f"usage: looptk VERB [options]\n\n{sys.modules['looptk'].__doc__}\n\n{verbs}\n\nEach verb takes --help and --json."


def _dispatch(words: list[str], console: Console) -> int:
    if words[:1] == ["--json"]:
        words = [*words[1:2], "--json", *words[2:]] if words[1:] else []
    if not words or words[0] in ("-h", "--help", "help"):
        console.result({"verbs": VERBS}, _usage())
        return 0 if words else 2
    if words[0] == "--version":
        console.result({"version": __version__}, f"looptk {__version__}")
        return 0
    if words[0] not in VERBS:
        raise LooptkError(
            f"`{words[0]}` is not a verb.{did_you_mean(words[0], VERBS)} See: looptk --help"
        )
    options = parser_for(words[0]).parse_args(words[1:])
    if words[0] not in _BRIEF:
        gc.enable()
    status: int = _module(words[0]).run(options, console)
    return status


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if argv is None:
        # Looking for garbage is slow, and there is none among imports, in a brief verb, or worth freeing at exit.
        gc.disable()
        atexit.register(gc.freeze)
    console = Console(as_json="--json" in (words[: words.index("--")] if "--" in words else words))
    try:
        return _dispatch(words, console)
    except LooptkError as error:
        console.failure(str(error))
        return error.status
    except (KeyboardInterrupt, Cancelled):
        console.failure("Interrupted.")
        return _INTERRUPTED
    except OSError as error:
        console.failure(explained(error))
        return LooptkError.status
