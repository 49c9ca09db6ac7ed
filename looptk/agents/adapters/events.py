"""What the adapters of programs that print one JSON event a line have in common."""

import abc
import contextlib
import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from looptk.agents.protocol import Account, AgentStatus, Launch
from looptk.agents.usage import COUNTERS, Usage, amount
from looptk.config import Agent
from looptk.process.supervisor import Finished
from looptk.text import clip

Event = dict[str, Any]

_HTTP = r"(?i)(?:status(?: ?code)?|API Error|HTTP|\"code\")\W{1,4}([45]\d\d)\b"
_LIMIT = r"(?i)hit your (?:\w+ )?limit|out of extra usage|usage limit|rate.?limit|quota|too many requests"
_OUTAGE = (
    r"(?i)overloaded|high demand|at capacity|ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|fetch failed"
    r"|connection (?:error|refused|failed)|(?:unable to|cannot) connect|error sending request|stream disconnected"
    r"|request timed out"
)
_REFUSED = (
    r"(?i)(?:invalid|incorrect|missing).{0,12}api.?key|api.?key (?:is )?(?:not valid|missing)|unauthori[sz]ed"
    r"|not logged in|(?:log|sign) in again|authentication.(?:failed|error)|set an auth method"
    r"|model.?not.?found|\bmodels?\b.{0,100}(?:not found|not exist|not supported)"
)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parsed(line: str | bytes) -> Event:
    try:
        return part(json.loads(line))
    except (ValueError, RecursionError):
        return {}


def part(value: object, *keys: str) -> Event:
    """The object at that path, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def word(event: Event, key: str) -> str:
    value = event.get(key)
    return value if isinstance(value, str) else ""


def records(files: Iterable[Path]) -> Iterator[Event]:
    for file in files:
        with contextlib.suppress(OSError), file.open("rb") as stream:
            yield from map(parsed, stream)


def own_folder(env: Mapping[str, str], variable: str, name: str) -> Path:
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), name))


def key(agent: Agent, env: Mapping[str, str]) -> str:
    """Never empty, or the program would send the person's own credentials to the endpoint."""
    return env.get(agent.key_env or "") or "none"


def option(flag: str, value: str | None) -> tuple[str, ...]:
    return (flag, value) if value else ()


def uncached(tokens: object, *cached: object) -> Any:
    return (
        None
        if amount(tokens) is None
        else max(0, amount(tokens) - sum(amount(each) or 0 for each in cached))
    )


def bookmark(conversation: str, totals: Iterable[Usage] = ()) -> str:
    """A conversation and its usage so far, which a program may report again when it resumes."""
    return (
        json.dumps({"id": conversation, "usage": [astuple(each) for each in totals]})
        if conversation
        else ""
    )


def opened(mark: str) -> tuple[str, tuple[Usage, ...]]:
    fields = parsed(mark)
    with contextlib.suppress(TypeError, KeyError):
        if is_id(fields["id"]):
            return fields["id"], tuple(Usage(*each) for each in fields["usage"])
    return "", ()


def is_id(text: str) -> bool:
    """Ids end up in arguments and file patterns."""
    return bool(re.fullmatch(r"\w[\w-]{0,127}", text))


def less(now: Usage, before: Usage) -> Usage:
    figures: dict[str, Any] = {
        name: max(0, round(value - (getattr(before, name) or 0), 6))
        for name in (*COUNTERS, "cost")
        if (value := getattr(now, name)) is not None
    }
    return replace(now, **figures)


def spent(usages: Iterable[Usage]) -> tuple[Usage, ...]:
    return tuple(each for each in usages if any(astuple(each)[1:]))


def failure(message: str, http: object = None) -> Account:
    """`message` is the program's own error and never the model's words, which may well be about rate limits."""
    code = amount(http) or (int(found[1]) if (found := re.search(_HTTP, message)) else 0)
    text = clip(message.strip(), 600)
    if code in (408, 429) or code >= 500 or (code != 401 and re.search(_LIMIT, message)):
        return Account(AgentStatus.RATE_LIMITED, text, retry_at=stated_reset(message))
    if code in (401, 402, 403, 404) or re.search(_REFUSED, message):
        return Account(AgentStatus.HARD_FAIL, text, misconfigured=True)
    return Account(
        AgentStatus.RATE_LIMITED
        if not code and re.search(_OUTAGE, message)
        else AgentStatus.HARD_FAIL,
        text,
    )


def stated_reset(message: str) -> float | None:
    if found := re.search(
        r"(?i)(?:again|retry|resets?) (?:in|after) ((?:\d+(?:\.\d+)? ?[dhms][a-z]*,? ?)+)",
        message[:4000],
    ):
        spans = re.findall(r"([\d.]+) ?(ms|milli|[dhms])", found[1].lower())
        return time.time() + sum(
            float(number) * _SECONDS.get(unit, 0.001) for number, unit in spans
        )
    clock = r"(?i)(?:again at|resets) (?:(\w{3} \d+)\w*, (\d{4}) )?(\d+)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?"
    if found := re.search(clock, message):
        day, year, hour, minute, half, zone = found.groups()
        with contextlib.suppress(ValueError, KeyError, OSError):
            now = datetime.now(ZoneInfo(zone) if zone else None)
            date = datetime.strptime(f"{day} {year}", "%b %d %Y") if day else now
            at = datetime.combine(
                date, datetime.strptime(f"{hour}:{minute or 0}{half}", "%I:%M%p").time(), now.tzinfo
            )
            # The minute is rounded down, so a reset in this very minute is not tomorrow's.
            return (at + timedelta(days=not day and at < now - timedelta(minutes=5))).timestamp()
    return None


class Run(abc.ABC):
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.id = ""
        self._heard = False

    def hear(self, line: str) -> None:
        if word(event := parsed(line), "type"):
            self._heard = True
            self.take(event)

    @abc.abstractmethod
    def take(self, event: Event) -> None: ...

    def identify(self, conversation: str) -> None:
        if is_id(conversation):
            self.id = conversation

    def unexplained(self, finished: Finished) -> Account:
        output = finished.output.strip()
        # Once there are events, the output holds the model's words too.
        if finished.status and not self._heard:
            account = failure(output)
            if account.misconfigured or account.status is AgentStatus.RATE_LIMITED:
                return account
        return Account(
            AgentStatus.HARD_FAIL,
            f"exited with {finished.status} and no result\n{clip(output, 600)}",
        )
