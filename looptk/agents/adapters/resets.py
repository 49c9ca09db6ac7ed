"""When a program's message says that its usage limit ends."""

import contextlib
import re
import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_LONGEST_MESSAGE = 4000
_DELAY = r"""(?ix)
    (?: again | retry | resets? ) \s (?: in | after ) \s (?: about \s | ~ )?
    ( (?: \d+ (?: \.\d+ )? \s? [dhmsw] [a-z]* ,? \s? (?: and \s )? )+ )
"""
_SECONDS = {
    "mo": 30 * 86400,
    "ms": 0.001,
    "milli": 0.001,
    "w": 7 * 86400,
    "d": 86400,
    "h": 3600,
    "m": 60,
    "s": 1,
}
_PART_OF_A_DELAY = rf"([\d.]+)\s?({'|'.join(_SECONDS)})"
_RETRY_AFTER = r"(?i)retry-after\W{1,4}(\d{1,7})\b"
_EPOCH = r"limit reached\|(\d{10})\b"
_MOMENT = r"(?i)\b(?:again|resets?|regain access|limited until)\s+(?=(.{1,60}))"
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_CLOCK_OR_DATE = rf"(?i)\d:\d\d|\d\s?[ap]\.?m|\d{{4}}-\d\d|(?:{_MONTH})\w* \d|\d (?:{_MONTH})"
_END_OF_A_MOMENT = rf"""(?i)["'\]}}|;]|(?<!\.m)(?<!{_MONTH})\.\s"""
"""A quote, a bracket, or a full stop that is not that of "p.m." or "Jan."."""
_TOMORROW = r"(?i:^tomorrow)|(?:\d|(?i:[ap]\.?m\.?)|[A-Z]{2}|\)) tomorrow"
"""Before the time, or right after it or its zone."""
_IN_FIGURES = {r"\ban? (?=minute|hour|day|week)": "1 ", r"\bmidnight": "0:00", r"\bnoon": "12:00"}
_ZONE_IN_BRACKETS = r"\(([A-Za-z_]+(?:/[\w+-]+)+)\)"
# Each is taken as the place whose clocks it names, since people write PST in summer too.
_ZONES = {
    "P[SD]?T": "America/Los_Angeles",
    "M[SD]T": "America/Denver",
    "C[SD]?T": "America/Chicago",
    "E[SD]?T": "America/New_York",
    "BST": "Europe/London",
    "CES?T": "Europe/Paris",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "KST": "Asia/Seoul",
    "AE[SD]T": "Australia/Sydney",
}
_JUST_NOW = timedelta(hours=1)
"""A time of day that has only just passed is late, and is not tomorrow's."""
_HALF_A_YEAR = timedelta(days=183)


def stated_reset(message: str) -> float | None:
    """Return the time in seconds since the epoch, or None if none is stated."""
    message = message[:_LONGEST_MESSAGE]
    for words, figures in _IN_FIGURES.items():
        message = re.sub(words, figures, message, flags=re.IGNORECASE)
    if delay := re.search(_DELAY, message):
        parts = re.findall(_PART_OF_A_DELAY, delay[1].lower())
        return time.time() + sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if header := re.search(_RETRY_AFTER, message):
        return time.time() + int(header[1])
    if epoch := re.search(_EPOCH, message):
        return float(epoch[1])
    for phrase in re.findall(_MOMENT, message):
        moment = _moment_that_starts(re.split(_END_OF_A_MOMENT, phrase)[0])
        if moment:
            return moment
    return None


def _moment_that_starts(phrase: str) -> float | None:
    """Read as many of the first words as make a time. The sentence may go on after them."""
    named_zone = re.search(_ZONE_IN_BRACKETS, phrase)
    try:
        zone = ZoneInfo(named_zone[1]) if named_zone else None
    except (KeyError, ValueError, OSError):
        return None
    is_tomorrow = bool(re.search(_TOMORROW, phrase))
    # dateutil would read UTC+2 as POSIX does, as two hours behind.
    words = re.sub(r"(?i)\bto(?:day|morrow)|(?:UTC|GMT)(?=[+-])|[()]", " ", phrase).split()
    while re.search(_CLOCK_OR_DATE, " ".join(words)):
        with contextlib.suppress(ValueError, ArithmeticError, KeyError):
            return _next(" ".join(words), zone, is_tomorrow).timestamp()
        words.pop()
    return None


def _next(text: str, zone: tzinfo | None, is_tomorrow: bool) -> datetime:
    """Return the next moment that the text fits. If it names one in the past, return that."""
    from dateutil import parser  # late: few runs meet a limit

    def read_on(day: datetime) -> datetime:
        midnight = datetime(day.year, day.month, day.day)
        moment = parser.parse(text, default=midnight, tzinfos=_zone)
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)

    now = datetime.now(read_on(datetime.now()).tzinfo)
    tomorrow = now + timedelta(days=1)
    if is_tomorrow:
        return read_on(tomorrow)
    for day in (now - _JUST_NOW, now, tomorrow, now + _HALF_A_YEAR):
        moment = read_on(day)
        if now - _JUST_NOW < moment < now + _HALF_A_YEAR:
            return moment
    return read_on(now)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Return the zone that dateutil has found the name or the offset of."""
    if offset is not None:
        return timezone(timedelta(seconds=offset)) if offset else UTC
    for abbreviation, place in _ZONES.items():
        if re.fullmatch(abbreviation, name or ""):
            return ZoneInfo(place)
    return None
