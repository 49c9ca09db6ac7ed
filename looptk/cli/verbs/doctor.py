import dataclasses
import textwrap
from argparse import ArgumentParser, Namespace

from looptk.cli import progress
from looptk.cli.console import Console
from looptk.commands import doctor
from looptk.errors import LooptkError
from looptk.loop.preflight import Check


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="run neither the tests nor the hooks")


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    with progress.session(project, console, live=False) as session:
        checks = doctor.everything(project, None if options.quick else session)
    is_healthy = not any(check.remedy and check.required for check in checks)
    facts = [{**dataclasses.asdict(check), "ok": not check.remedy} for check in checks]
    console.result({"ok": is_healthy, "checks": facts}, "\n".join(map(_text, checks)))
    return 0 if is_healthy else LooptkError.status


def _text(check: Check) -> str:
    finding = f"{check.name}: {check.found}"
    if not check.remedy:
        return f"ok    {finding}"
    mark = "FAIL" if check.required else "note"
    return f"{mark}  {finding}\n{textwrap.indent(check.remedy, ' ' * 6)}"
