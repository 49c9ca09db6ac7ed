import dataclasses
from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands import doctor
from looptk.errors import LooptkError
from looptk.loop.preflight import Check


def arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace, console: Console) -> int:
    checks = doctor.everything(console.project())
    is_healthy = not any(check.remedy and check.required for check in checks)
    facts = [{**dataclasses.asdict(check), "ok": not check.remedy} for check in checks]
    console.result({"ok": is_healthy, "checks": facts}, "\n".join(map(_text, checks)))
    return 0 if is_healthy else LooptkError.status


def _text(check: Check) -> str:
    finding = f"{check.name}: {check.found}"
    if not check.remedy:
        return f"ok    {finding}"
    mark = "FAIL" if check.required else "note"
    return f"{mark}  {finding}\n      {check.remedy}"
