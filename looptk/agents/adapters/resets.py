"""When a program's message says that its usage limit ends."""

import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_LONGEST_MESSAGE = 4000
_DELAY = r"(?i)(?:again|retry|resets?) (?:in|after) ((?:\d+(?:\.\d+)? ?[dhms][a-z]*,? ?(?:and )?)+)"
_PART_OF_A_DELAY = r"([\d.]+) ?(ms|milli|[dhms])"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001, "milli": 0.001}
_EPOCH = r"limit reached\|(\d{10})\b"
_TIMESTAMP = r"(?i)(?:again|resets?) (?:at |on )?(\d{4}-\d\d-\d\d[T ][\d:.]+\d(?:Z|[+-]\d\d:\d\d)?)"
_CLOCK_TIME = r"""(?ix)
    (?: again | resets? ) [ ] (?: at[ ] | on[ ] )?
    (?: (?P<month> [a-z]{3} ) [a-z]* [ ] (?P<day> \d+ ) [a-z]* ,? [ ]
        (?: (?P<year> \d{4} ) ,? [ ] )? (?: at[ ] )?
    )?
    (?P<hour> \d\d? ) (?= : | [ ]? [ap]m ) (?: : (?P<minute> \d\d ) )? [ ]? (?P<half> [ap]m )?
    (?: [ ]? \( (?P<zone> [\w/+-]+ ) \) )?
"""
_JUST_NOW = timedelta(minutes=5)
_HALF_A_YEAR = timedelta(days=183)


def stated_reset(message: str) -> float | None:
    """Return the time in seconds since the epoch, or None if none is stated."""
    message = message[:_LONGEST_MESSAGE]
    try:
        if delay := re.search(_DELAY, message):
            parts = re.findall(_PART_OF_A_DELAY, delay[1].lower())
            return time.time() + sum(float(number) * _SECONDS[unit] for number, unit in parts)
        if epoch := re.search(_EPOCH, message):
            return float(epoch[1])
        if stamp := re.search(_TIMESTAMP, message):
            return datetime.fromisoformat(stamp[1]).timestamp()
        if clock := re.search(_CLOCK_TIME, message):
            return _moment(clock).timestamp()
    except (ValueError, KeyError, OSError):
        return None  # no such time, or no such zone
    return None


def _moment(stated: re.Match[str]) -> datetime:
    """Return the stated time on the stated day, or else the next time that a clock shows it."""
    zone = ZoneInfo(stated["zone"]) if stated["zone"] else None
    spelled = f"{stated['hour']}:{stated['minute'] or 0}{stated['half'] or ''}"
    clock = datetime.strptime(spelled, "%I:%M%p" if stated["half"] else "%H:%M").time()
    now = datetime.now(zone)
    if stated["day"]:
        date = f"{stated['month']} {stated['day']} {stated['year'] or now.year}"
        moment = datetime.combine(datetime.strptime(date, "%b %d %Y"), clock, zone)
        is_next_years = not stated["year"] and moment < now - _HALF_A_YEAR
        return moment.replace(year=now.year + 1) if is_next_years else moment
    today = datetime.combine(now, clock, zone)
    # The minute is rounded down, so a reset in this very minute is not tomorrow's.
    if today < now - _JUST_NOW:
        return today + timedelta(days=1)
    return today
