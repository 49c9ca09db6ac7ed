"""Tells from a program's error message whether to wait, to stop or to try again."""

import re
import time
from datetime import datetime, timedelta
from http import HTTPStatus
from zoneinfo import ZoneInfo

from looptk.agents.protocol import Account, AgentStatus
from looptk.agents.usage import amount
from looptk.text import clip

_HTTP_STATUS = r"(?i)(?:status(?: ?code)?|API Error|HTTP|\"code\")\W{1,4}([45]\d\d)\b"
_LIMIT = (
    r"hit your (?:\w+ )?limit",
    r"out of extra usage",
    r"usage limit",
    r"rate.?limit",
    r"quota",
    r"too many requests",
)
_OUTAGE = (
    r"overloaded|high demand|at capacity",
    r"ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT",
    r"fetch failed",
    r"connection (?:error|refused|failed)",
    r"(?:unable to|cannot) connect",
    r"error sending request",
    r"stream disconnected",
    r"request timed out",
)
_REFUSED = (
    r"(?:invalid|incorrect|missing).{0,12}api.?key",
    r"api.?key (?:is )?(?:not valid|missing)",
    r"unauthori[sz]ed",
    r"not logged in|(?:log|sign) in again",
    r"authentication.(?:failed|error)",
    r"set an auth method",
    r"model.?not.?found",
    r"\bmodels?\b.{0,100}(?:not found|not exist|not supported)",
)
_WORTH_WAITING_FOR = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_REFUSALS = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.PAYMENT_REQUIRED,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.NOT_FOUND,
)

_DELAY = r"(?i)(?:again|retry|resets?) (?:in|after) ((?:\d+(?:\.\d+)? ?[dhms][a-z]*,? ?)+)"
_PART_OF_A_DELAY = r"([\d.]+) ?(ms|milli|[dhms])"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001, "milli": 0.001}
_CLOCK_TIME = (
    r"(?i)(?:again at|resets) "
    r"(?:(?P<day>\w{3} \d+)\w*, (?P<year>\d{4}) )?"
    r"(?P<hour>\d+)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)"
    r"(?: \((?P<zone>[\w/+-]+)\))?"
)
_JUST_NOW = timedelta(minutes=5)


def account_of(message: str, http: object = None) -> Account:
    """Return the account of a run that ended with this error, and this HTTP status if known.

    `message` must be the program's own. The model's words may well be about rate limits.
    """
    status = amount(http) or _status_in(message)
    text = shortened(message)
    if _must_wait(status, message):
        return Account(AgentStatus.RATE_LIMITED, text, retry_at=stated_reset(message))
    if status in _REFUSALS or _tells_of(_REFUSED, message):
        return Account(AgentStatus.HARD_FAIL, text, misconfigured=True)
    if not status and _tells_of(_OUTAGE, message):
        return Account(AgentStatus.RATE_LIMITED, text)
    return Account(AgentStatus.HARD_FAIL, text)


def shortened(output: str) -> str:
    return clip(output.strip(), 600)


def _status_in(message: str) -> int:
    found = re.search(_HTTP_STATUS, message)
    return int(found[1]) if found else 0


def _must_wait(status: int, message: str) -> bool:
    if status in _WORTH_WAITING_FOR or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return True
    return status != HTTPStatus.UNAUTHORIZED and _tells_of(_LIMIT, message)


def _tells_of(patterns: tuple[str, ...], message: str) -> bool:
    return any(re.search(pattern, message, re.IGNORECASE) for pattern in patterns)


def stated_reset(message: str) -> float | None:
    """Return when a message says that the limit resets, in seconds since the epoch."""
    delay = re.search(_DELAY, message[:4000])
    if delay:
        parts = re.findall(_PART_OF_A_DELAY, delay[1].lower())
        return time.time() + sum(float(number) * _SECONDS[unit] for number, unit in parts)
    clock = re.search(_CLOCK_TIME, message)
    if not clock:
        return None
    try:
        return _moment(clock).timestamp()
    except (ValueError, KeyError, OSError):
        return None  # no such time, or no such zone


def _moment(stated: re.Match[str]) -> datetime:
    """Return the stated time on the stated day, or else the next time that a clock shows it."""
    zone = ZoneInfo(stated["zone"]) if stated["zone"] else None
    spelled = f"{stated['hour']}:{stated['minute'] or 0}{stated['half']}"
    clock = datetime.strptime(spelled, "%I:%M%p").time()
    if stated["day"]:
        day = datetime.strptime(f"{stated['day']} {stated['year']}", "%b %d %Y")
        return datetime.combine(day, clock, zone)
    now = datetime.now(zone)
    today = datetime.combine(now, clock, zone)
    # The minute is rounded down, so a reset in this very minute is not tomorrow's.
    if today < now - _JUST_NOW:
        return today + timedelta(days=1)
    return today
