"""Arguments that several verbs take."""

from argparse import ArgumentParser, ArgumentTypeError


def task(
    parser: ArgumentParser, default: str = "this worktree's task, else the one you hold"
) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help=f"a row's id (default: {default})")
    parser.add_argument(
        "--owner", metavar="NAME", help="who you are (default: LOOPTK_OWNER, else your user name)"
    )


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"must be a whole number, 1 or more, not `{text}`")
    return int(text)


def looping(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--lanes", type=positive, metavar="N", help="work on N tasks at once (default: `lanes`)"
    )
    parser.add_argument(
        "--keep-going", action="store_true", help="park a stuck task and go on with the others"
    )
