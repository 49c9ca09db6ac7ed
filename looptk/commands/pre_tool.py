"""An agent's own pre-tool hook: refuses an edit to a protected file as it is attempted."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from looptk.commands.guard import HookResult, PendingCommit
from looptk.commands.opening import open_project
from looptk.errors import LooptkError
from looptk.referee.results import Objection


def judge(event: bytes, warn: Callable[[str], None]) -> HookResult:
    """The file says which worktree is meant: an interactive agent is often started in home and edits in a task's."""
    try:
        facts = json.loads(event)
        named = facts["tool_input"].get("file_path") or facts["tool_input"]["notebook_path"]
        file = Path(facts.get("cwd") or ".", named).resolve()
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LooptkError(
            "`--hook edit` needs the tool call on stdin, as JSON with tool_input.file_path."
        ) from None
    try:
        attempt = PendingCommit(
            open_project(next(folder for folder in file.parents if folder.is_dir()), warn),
            os.environ,
        )
    except LooptkError:
        return HookResult()  # no project of looptk's
    if (
        not attempt.is_coders
        or attempt.is_judged_at_the_gate
        or not file.is_relative_to(attempt.here)
    ):
        return HookResult()
    path = file.relative_to(attempt.here).as_posix()
    rule = attempt.policy.rule_for(path)
    return HookResult(
        [Objection(rule.name, f"{path} {rule.what} (rule: {rule.name}). {rule.way_out}", path=path)]
        if rule
        else []
    )
