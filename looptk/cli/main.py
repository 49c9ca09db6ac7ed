"""The command line: finds the verb, runs it, and turns any failure into a message and a status."""

import atexit
import contextlib
import gc
import logging
import sys

import looptk
from looptk import log
from looptk.cli.console import INTERRUPTED, Console
from looptk.cli.options import COMMON_FLAGS
from looptk.cli.parsers import VERBS, module_for, parser_for
from looptk.errors import Cancelled, LooptkError, explained
from looptk.text import did_you_mean

_BRIEF_VERBS = ("next", "claim", "release", "guard")

_logger = logging.getLogger(__name__)


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    options = words[: words.index("--")] if "--" in words else words
    console = Console(as_json="--json" in options)
    log.start(verbose="--verbose" in options)
    _logger.info("looptk %s: %s", looptk.__version__, log.own_command(words))
    status = _run_and_report(words, console)
    _logger.info("exit status %s", status)
    return status


def _run_and_report(words: list[str], console: Console) -> int:
    try:
        return _run(words, console)
    except LooptkError as error:
        console.failure({"error": explained(error)})
        return error.status
    except (KeyboardInterrupt, Cancelled) as error:
        console.failure({"error": explained(error)})
        return INTERRUPTED
    except (Exception, SystemExit) as error:  # a plugin may call `sys.exit`
        from looptk import crash_report

        console.failure(crash_report.facts(error))
        return LooptkError.status


def _run(words: list[str], console: Console) -> int:
    leading_flags = []
    while words and words[0] in COMMON_FLAGS:
        leading_flags.append(words[0])
        words = words[1:]
    if not words:
        console.result({"verbs": VERBS}, _usage())
        return LooptkError.status

    verb, *rest = words
    if verb in ("-h", "--help", "help"):
        console.result({"verbs": VERBS}, _usage())
        return 0
    if verb == "--version":
        console.result({"version": looptk.__version__}, f"looptk {looptk.__version__}")
        return 0
    if verb not in VERBS:
        raise LooptkError(f"`{verb}` is not a verb.{did_you_mean(verb, VERBS)} See: looptk --help")
    _import_without_garbage_collection(verb)
    try:
        options = parser_for(verb).parse_args([*leading_flags, *rest])
    except SystemExit:  # argparse has printed the help
        return 0
    # With --json, whatever a plugin prints must stay out of the result. MCP guards its own stdout.
    stray_output = sys.stderr if console.as_json and verb != "mcp" else sys.stdout
    with contextlib.redirect_stdout(stray_output):
        status: int = module_for(verb).run(options, console)
    return status


def _import_without_garbage_collection(verb: str) -> None:
    """A brief verb goes on without: on a large CSV the searches for cycles take longer than it."""
    gc.disable()
    atexit.register(gc.freeze)  # Python searches once more as it exits
    module_for(verb)
    if verb not in _BRIEF_VERBS:
        gc.freeze()
        gc.enable()


def _usage() -> str:
    verbs = "\n".join(f"  {verb:<11} {summary}" for verb, summary in VERBS.items())
    paragraphs = [
        "usage: looptk VERB [options]",
        str(looptk.__doc__),
        verbs,
        "Each verb takes --help, --json and --verbose.",
    ]
    return "\n\n".join(paragraphs)
