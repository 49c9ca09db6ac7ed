"""Arguments that several verbs take."""

from argparse import ArgumentParser, ArgumentTypeError

COMMON_FLAGS = {
    "--json": "print one JSON object on stdout, and nothing else there",
    "--verbose": "show the log on stderr: each child command, its time and its status",
}


def add_common_flags(parser: ArgumentParser, default: object = False) -> None:
    for flag, summary in COMMON_FLAGS.items():
        parser.add_argument(flag, action="store_true", default=default, help=summary)


def add_task(
    parser: ArgumentParser, default: str = "this worktree's task, else the one you hold"
) -> None:
    """Add the optional id, and `--owner`. `default` says which task is meant without an id."""
    parser.add_argument("id", nargs="?", metavar="ID", help=f"a row's id (default: {default})")
    parser.add_argument(
        "--owner", metavar="NAME", help="who you are (default: LOOPTK_OWNER, else your user name)"
    )


def add_id(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a row's id")


def add_looping(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--lanes", type=positive, metavar="N", help="work on N tasks at once (default: `lanes`)"
    )
    parser.add_argument(
        "--keep-going", action="store_true", help="park a stuck task and go on with the others"
    )


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"must be a whole number, 1 or more, not `{text}`")
    return int(text)
