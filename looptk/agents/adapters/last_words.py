"""Tells whether any program's output ends with its being turned away.

The last lines may be a model's words or a test's, so it matters how a line starts.
"""

import re

from looptk.agents.adapters import failures
from looptk.agents.adapters.resets import stated_reset
from looptk.agents.protocol import Account

_LAST_LINES = 3
_LABEL = r"""(?x:
    \{ .* " (?: result | message | error ) " : \s* "              # a field of a JSON event
  | (?: [^\w\s*-] \s? )?                                          # a symbol
    (?: \[ [^\]]* \] \s+ | \d [\d:.,/TZ+-]{7,} \s+ ){0,3}         # a date, a time
    (?: (?: error | fatal | warn (?: ing )? ) \s+ )?              # a log's level
    (?: (?! \S+ (?: error | exception ) : ) [\w-]+ : \s ){0,2}    # a name, but no exception's
)"""
_API_ERROR = r"API Error: .{0,20}|(?:litellm|openai|anthropic)\.[\w.]*Error|The API provider\b"
_REFUSALS = (
    _API_ERROR,
    r"\w+: API Error: \d{3}",
    r"exceeded retry limit|unexpected status \d|stream error",
    r"invalid api key|failed to authenticate",
    r"not logged in\W*(?:$|please|run)|.{0,80}please run /login",
)
_A_FEW_WORDS = r"(?:[\w'\u2019,.!]+ ){0,4}?"

_ONLY_AN_API_SAYS = f"({_API_ERROR})"
_A_REFUSAL = f"{_LABEL}({'|'.join(_REFUSALS)})"
_A_COMPLAINT = f"{_LABEL}{_A_FEW_WORDS}({'|'.join(failures.NOT_THE_TASKS_FAULT)})"


def turned_away(output: str, prompt: str, has_failed: bool) -> Account | None:
    """Return the account of a limit, an outage or a refused key; None if there was none."""
    lines = [line.strip() for line in output.splitlines() if line.strip()][-_LAST_LINES:]
    for position, line in enumerate(lines):
        message = "\n".join(lines[position:])
        for start in _starts_to_believe(message, has_failed):
            found = re.match(start, line, re.IGNORECASE)
            # A task that is itself about such failures may well end on their words.
            if not found or found[1].lower() in prompt.lower():
                continue
            account = failures.account_of(message)
            if failures.is_turned_away(account):
                return account
    return None


def _starts_to_believe(message: str, has_failed: bool) -> tuple[str, ...]:
    """Some programs exit with 0 when they are turned away, but so does a model's summary."""
    if has_failed:
        return (_A_REFUSAL, _A_COMPLAINT)
    if stated_reset(message):
        return (_ONLY_AN_API_SAYS, _A_COMPLAINT)
    return (_ONLY_AN_API_SAYS,)
