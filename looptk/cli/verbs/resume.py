from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.loop import stop_note
from looptk.loop.stop_note import Resumed
from looptk.project import run_lock


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    resumed = stop_note.resume(project, "a person ran `looptk resume`")
    facts = {
        "cleared": resumed.cleared.stop if resumed.cleared else None,
        "unparked": [item.parks for item in resumed.unparked],
        "milestone": resumed.opened,
    }
    console.result(facts, _text(resumed, is_running=bool(run_lock.current(project.runtime))))
    return 0


def _text(resumed: Resumed, is_running: bool) -> str:
    if not resumed.changed_anything:
        return "Nothing was stopped or parked."
    lines = []
    if resumed.cleared:
        lines.append(f"Cleared the stop `{resumed.cleared.stop}`.")
    lines += [f"Unparked {item.parks} and resolved {item.id}." for item in resumed.unparked]
    if resumed.opened is not None:
        lines.append(f"Opened {resumed.opened or 'the rows with no milestone'}.")
    lines.append("The loop goes on by itself." if is_running else "To go on, run: looptk run")
    return "\n".join(lines)
