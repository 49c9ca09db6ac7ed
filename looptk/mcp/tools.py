"""The tools: the command line's verbs, with its names for their arguments and its `--json` objects for results."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from looptk.commands import claims as answers
from looptk.commands import followups as followup_actions
from looptk.commands import verifying
from looptk.commands.status import overview
from looptk.errors import LooptkError
from looptk.pipeline import statuses
from looptk.project import claims as claiming
from looptk.project.project import Project
from looptk.project.run_lock import Event
from looptk.state.followups import SEVERITIES, Followup
from looptk.task.session import Session
from looptk.text import did_you_mean

Facts = dict[str, Any]


@dataclass(frozen=True)
class Call:
    project: Project
    arguments: Mapping[str, Any]
    default_owner: str
    observe: Callable[[Event], None]
    cancel: threading.Event

    @property
    def id(self) -> str | None:
        return self.arguments.get("id")

    @property
    def owner(self) -> str:
        return str(self.arguments.get("owner", self.default_owner))

    def flag(self, name: str) -> bool:
        return bool(self.arguments.get(name))

    def text(self, name: str) -> str:
        return str(self.arguments.get(name, ""))

    def session(self) -> Session:
        return Session(self.project, self.observe, self.cancel)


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
        # Some clients send null for every argument that the model left out.
        given = {name: value for name, value in arguments.items() if value is not None}
        for name, value in given.items():
            if name not in self.properties:
                raise LooptkError(
                    f"`{name}` is not an argument of this tool.{did_you_mean(name, self.properties)}"
                )
            shape = self.properties[name]
            if not isinstance(value, bool if shape["type"] == "boolean" else str):
                raise LooptkError(f"`{name}` must be a {shape['type']}.")
            if isinstance(value, str) and "\0" in value:
                raise LooptkError(f"`{name}` holds a NUL character. Take it out.")
            if "enum" in shape:
                given[name] = next(
                    (each for each in shape["enum"] if each.lower() == str(value).lower()), None
                )
                if given[name] is None:
                    raise LooptkError(
                        f"`{name}` must be one of {', '.join(shape['enum'])}, not `{value}`."
                    )
        return given


def _check(call: Call) -> Facts:
    name = claiming.require_task(call.project, call.id, call.owner)
    return verifying.check_task(call.session(), name).as_json()


def _verify(call: Call) -> Facts:
    name = verifying.subject(call.project, call.id, call.owner, call.flag("all"))
    if name is None:
        return verifying.summary(statuses.on_trunk(call.session(), None))
    return verifying.verify_task(call.session(), name).as_json()


def _followup(call: Call) -> Facts:
    project, given = call.project, call.arguments
    action = given.get("action", "add" if "title" in given else "list")
    if action == "list":
        return followup_actions.listing(project, call.flag("all"))
    if action == "add":
        source, why, resolves_when, notes = map(
            call.text, ("source", "why", "resolves_when", "notes")
        )
        item = Followup(
            call.text("title"), given.get("severity", "P2"), source, why, resolves_when, notes
        )
        return followup_actions.add(project, item)
    if "item" not in given:
        raise LooptkError(f"Which followup? To {action} one, give `item`, such as F3.")
    if action == "resolve":
        return followup_actions.resolve(
            project, given["item"], given.get("commit"), call.text("note")
        )
    return followup_actions.promote(project, given["item"], call.id, given.get("milestone"))


_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_TASK = {"id": _TEXT, "owner": _TEXT}

TOOLS = {
    "next": Tool(
        "The next ready task, or id null and why. `all` lists every ready one. Claims nothing.",
        lambda call: answers.next_task(call.project, call.flag("all")),
        {"all": _FLAG},
        read_only=True,
    ),
    "claim": Tool(
        "Claim task `id` (default: yours, else the next ready) and make its worktree. Edit files only there."
        " Leave `owner` out unless you were given one.",
        lambda call: answers.claim(call.project, call.id, call.owner, not call.flag("no_worktree")),
        {**_TASK, "no_worktree": _FLAG},
    ),
    "check": Tool(
        "Run the guard and the linked test on a task's worktree (default: yours). Lands nothing.",
        _check,
        _TASK,
    ),
    "verify": Tool(
        "Land a task's work (default: yours) through every gate, which completes it and ends the claim; if refused,"
        " mend the objections. With no work, tests trunk and corrects the status; `all` does so for every row.",
        _verify,
        {**_TASK, "all": _FLAG},
    ),
    "release": Tool(
        "Give a claim up (default: yours). Unlanded work is kept. `force` takes another owner's.",
        lambda call: answers.release(call.project, call.id, call.owner, call.flag("force")),
        {**_TASK, "force": _FLAG},
    ),
    "status": Tool(
        "Progress, claims, what is ready or waiting, and what needs a person.",
        lambda call: overview(call.project),
        {},
        read_only=True,
    ),
    "followup": Tool(
        "Deferred work. add: title, severity (P0 and P1 stop the loop), source, why, resolves_when, notes. list: all."
        " resolve: item (F3), commit, note. promote to a task: item, id, milestone.",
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
