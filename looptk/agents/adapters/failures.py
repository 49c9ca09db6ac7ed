"""Tells from a program's error message whether to wait, to stop or to try again."""

import re
from http import HTTPStatus

from looptk.agents.adapters.resets import stated_reset
from looptk.agents.protocol import Account, AgentStatus
from looptk.agents.usage import amount
from looptk.text import clip

_BEFORE_A_STATUS = r"(?:status|error) ?code|status|API Error|rejected|HTTP|\"code\""
_HTTP_STATUS = rf"(?i)(?:{_BEFORE_A_STATUS})\W{{1,4}}([45]\d\d)\b"
_USAGE_LIMIT = (
    r"(?:hit|reached|exceeded) your (?:[\w-]+ ){0,3}limit",
    r"exhausted your (?:capacity|(?:daily )?quota)",
    r"out of extra usage",
    r"(?:usage|session|daily|weekly|monthly|\d+-hour|opus|sonnet) limit reached",
)
_NEEDS_A_PERSON = (
    r"credit balance is too low|out of credits|insufficient[ _](?:credits|quota)",
    r"organi[sz]ation (?:has been|is) disabled|belongs to a disabled organi[sz]ation",
    r"spend(?:ing)? (?:cap|limit)|(?:to use codex.*)?upgrade to plus",
    r"quota exceeded\. check your plan",
)
_BROKEN_OFF = (
    r"mid-response|stream disconnected",
    r"computer went to sleep|no (?:internet )?route",
)
NOT_THE_TASKS_FAULT = (*_USAGE_LIMIT, *_NEEDS_A_PERSON, *_BROKEN_OFF)
"""Agent programs' own words, which say so without an HTTP status."""
_OUT_OF_MONEY = (*_NEEDS_A_PERSON, r"insufficient[ _]balance")
"""A project may well print the last too, so it counts only in a program's own error."""
_LIMIT = (*_USAGE_LIMIT, r"usage limit", r"rate.?limit", r"(?<!disk )quota", r"too many requests")
_TOO_LARGE = (r"request too large", r"prompt is too long")
"""These may come as a rate limit, and no wait helps."""
_OUTAGE = (
    *_BROKEN_OFF,
    r"overloaded|high demand|at capacity",
    r"ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT",
    r"fetch failed",
    r"connection (?:error|refused|failed|lost)",
    r"(?:unable to|cannot) connect",
    r"error sending request",
    r"request timed out",
)
_REFUSED = (
    r"(?:invalid|incorrect|missing).{0,12}api.?key",
    r"api.?key (?:is )?(?:not valid|missing)",
    r"unauthori[sz]ed",
    r"not logged in|(?:log|sign) in again|please run /login",
    r"authentication.?(?:failed|error)|(?:failed|not able) to authenticate",
    r"set an auth method",
    r"model.?not.?found",
    r"\bmodels?\b[^;\n]{0,100}(?:not found|not exist|not supported)",
)
_WORTH_WAITING_FOR = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_REFUSALS = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.PAYMENT_REQUIRED,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.NOT_FOUND,
)


def account_of(message: str, http: object = None) -> Account:
    """Return the account of a run that ended with this error, and this HTTP status if known.

    `message` must be the program's own. The model's words may well be about rate limits.
    """
    status = amount(http) or _status_in(message)
    text = shortened(message)
    reset = stated_reset(message)
    is_out_of_money = _tells_of(_OUT_OF_MONEY, message)
    if is_out_of_money and not reset:
        return Account(AgentStatus.HARD_FAIL, text, misconfigured=True)
    if _tells_of(_TOO_LARGE, message):
        return Account(AgentStatus.HARD_FAIL, text)
    if is_out_of_money or _must_wait(status, message):
        return Account(AgentStatus.RATE_LIMITED, text, retry_at=reset)
    if status in _REFUSALS or _tells_of(_REFUSED, message):
        return Account(AgentStatus.HARD_FAIL, text, misconfigured=True)
    if not status and _tells_of(_OUTAGE, message):
        return Account(AgentStatus.RATE_LIMITED, text)
    return Account(AgentStatus.HARD_FAIL, text)


def is_turned_away(account: Account) -> bool:
    """Return whether a run failed through no fault of the task's."""
    return account.misconfigured or account.status is AgentStatus.RATE_LIMITED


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
