import dataclasses
from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands import doctor
from looptk.errors import LooptkError


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    checks = doctor.everything(console.project())
    healthy = not any(check.remedy and check.required for check in checks)
    lines = []
    for check in checks:
        mark = "ok" if not check.remedy else "FAIL" if check.required else "note"
        lines += [
            f"{mark:<5} {check.name}: {check.found}",
            *([f"      {check.remedy}"] if check.remedy else []),
        ]
    facts = [{**dataclasses.asdict(check), "ok": not check.remedy} for check in checks]
    console.result({"ok": healthy, "checks": facts}, "\n".join(lines))
    return 0 if healthy else LooptkError.status
