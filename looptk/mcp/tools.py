"""The tools: the command line's verbs, with its arguments' names and its `--json` results."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from looptk.commands import claims, followups, steps
from looptk.commands.status import overview
from looptk.commands.steps import Caller
from looptk.errors import LooptkError
from looptk.project.project import Project
from looptk.project.run_lock import Observer
from looptk.project.server_names import ServerName
from looptk.state.followups import SEVERITIES, Followup
from looptk.task.session import Session, open_session
from looptk.text import did_you_mean

Facts = dict[str, Any]


@dataclass(frozen=True)
class Call:
    project: Project
    arguments: Mapping[str, Any]
    default_caller: Caller
    server_name: ServerName
    observe: Observer
    cancel: threading.Event

    @property
    def id(self) -> str | None:
        return self.arguments.get("id")

    @property
    def onlooker(self) -> Caller:
        """The caller of a call that is about no claim of its own, and so takes no name."""
        if "owner" in self.arguments:
            return Caller.named(self.arguments["owner"])
        return self.default_caller

    @property
    def caller(self) -> Caller:
        if "owner" in self.arguments or self.default_caller.is_stated:
            return self.onlooker
        return Caller(self.server_name.for_task(self.project, self.id), is_stated=False)

    def flag(self, name: str) -> bool:
        return bool(self.arguments.get(name))

    def text(self, name: str) -> str:
        return str(self.arguments.get(name, ""))

    def session(self) -> Session:
        return open_session(self.project, self.observe, self.cancel)


@dataclass(frozen=True)
class Tool:
    description: str
    run: Callable[[Call], Facts]
    properties: Mapping[str, Facts]
    read_only: bool = False

    @property
    def schema(self) -> Facts:
        return {"type": "object", "properties": self.properties, "additionalProperties": False}

    def checked(self, arguments: Mapping[str, Any]) -> Facts:
        """Return the arguments that were given, or raise an error that names the wrong one."""
        # Some clients send null for every argument that the model left out.
        given = {name: value for name, value in arguments.items() if value is not None}
        return {name: self._checked(name, value) for name, value in given.items()}

    def _checked(self, name: str, value: object) -> object:
        if name not in self.properties:
            hint = did_you_mean(name, self.properties)
            raise LooptkError(f"`{name}` is not an argument of this tool.{hint}")
        shape = self.properties[name]
        if not isinstance(value, _PYTHON_TYPES[shape["type"]]):
            raise LooptkError(f"`{name}` must be a {shape['type']}.")
        if isinstance(value, str) and "\0" in value:
            raise LooptkError(f"`{name}` holds a NUL character. Take it out.")
        if "enum" not in shape:
            return value
        for choice in shape["enum"]:
            if choice.lower() == str(value).lower():
                return choice
        raise LooptkError(f"`{name}` must be one of {', '.join(shape['enum'])}, not `{value}`.")


def _next(call: Call) -> Facts:
    return claims.next_task(call.project, call.flag("all"))


def _claim(call: Call) -> Facts:
    return claims.claim(call.project, call.id, call.caller.owner, not call.flag("no_worktree"))


def _check(call: Call) -> Facts:
    caller = call.onlooker if call.id else call.caller
    return steps.take(steps.CHECK, call.session(), call.id, caller)


def _verify(call: Call) -> Facts:
    caller = call.onlooker if call.flag("all") else call.caller
    return steps.verify(call.session(), call.id, caller, call.flag("all"))


def _release(call: Call) -> Facts:
    return claims.release(call.project, call.id, call.caller.owner, call.flag("force"))


def _status(call: Call) -> Facts:
    return overview(call.project)


def _followup(call: Call) -> Facts:
    given = call.arguments
    action = given.get("action", "add" if "title" in given else "list")
    if action == "list":
        return followups.listing(call.project, call.flag("all"))
    if action == "add":
        item = Followup(
            title=call.text("title"),
            severity=given.get("severity", "P2"),
            source=call.text("source"),
            why=call.text("why"),
            resolves_when=call.text("resolves_when"),
            notes=call.text("notes"),
        )
        return followups.add(call.project, item)
    if "item" not in given:
        raise LooptkError(f"Which followup? To {action} one, give `item`, such as F3.")
    if action == "resolve":
        return followups.resolve(
            call.project, given["item"], given.get("commit"), call.text("note")
        )
    return followups.promote(call.project, given["item"], call.id, given.get("milestone"))


_PYTHON_TYPES = {"string": str, "boolean": bool}
_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_TASK = {"id": _TEXT, "owner": _TEXT}

TOOLS = {
    "next": Tool(
        "The next ready task, or id null and why. `all` lists every ready one. Claims nothing.",
        _next,
        {"all": _FLAG},
        read_only=True,
    ),
    "claim": Tool(
        "Claim task `id` (default: yours, else the next ready) and make its worktree. "
        "Edit files only there. Leave `owner` out unless you were given one.",
        _claim,
        {**_TASK, "no_worktree": _FLAG},
    ),
    "check": Tool(
        "Run the guard and the linked test on a task's worktree (default: yours). Lands nothing.",
        _check,
        _TASK,
    ),
    "verify": Tool(
        "Land a task's work (default: yours) through every gate, which completes it and ends the "
        "claim; if refused, fix the objections. With no work, tests trunk and corrects the status; "
        "`all` does so for every row.",
        _verify,
        {**_TASK, "all": _FLAG},
    ),
    "release": Tool(
        "Give a claim up (default: yours). Unlanded work is kept. `force` takes another owner's.",
        _release,
        {**_TASK, "force": _FLAG},
    ),
    "status": Tool(
        "Progress, claims, what is ready or waiting, and what needs a person.",
        _status,
        {},
        read_only=True,
    ),
    "followup": Tool(
        "Deferred work. add: title, severity (P0 and P1 stop the loop), source, why, "
        "resolves_when, notes. list: all. resolve: item (F3), commit, note. "
        "promote to a task: item, id, milestone.",
        _followup,
        {
            "action": {**_TEXT, "enum": ["add", "list", "resolve", "promote"]},
            "severity": {**_TEXT, "enum": list(SEVERITIES)},
            **dict.fromkeys(("title", "source", "why", "resolves_when", "notes"), _TEXT),
            **dict.fromkeys(("item", "commit", "note", "id", "milestone"), _TEXT),
            "all": _FLAG,
        },
    ),
}
