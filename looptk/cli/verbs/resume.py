from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.loop import stop_note as notes


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    note, items, milestone = notes.resume(console.project(), "a person ran `looptk resume`")
    lines = [f"Cleared the stop `{note.stop}`."] if note else []
    lines += [f"Unparked {item.parks} and resolved {item.id}." for item in items]
    lines += (
        [f"Opened {milestone or 'the rows with no milestone'}."] if milestone is not None else []
    )
    facts = {
        "cleared": note and note.stop,
        "unparked": [item.parks for item in items],
        "milestone": milestone,
    }
    console.result(
        facts,
        "\n".join([*lines, "To go on, run: looptk run"])
        if lines
        else "Nothing was stopped or parked.",
    )
    return 0
