"""When a usage limit is said to end."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from looptk.agents.adapters import resets
from looptk.agents.adapters.resets import stated_reset


def hours_from_now(hours):
    return datetime.now(UTC).replace(minute=0, second=0, microsecond=0) + timedelta(hours=hours)


@pytest.fixture(autouse=True)
def far_from_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "NZST-12")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Try again in 1 hour 30 minutes.", 5400),
        ("Please retry in 250ms", 0),
        ("Your quota will reset after 14h22m3s.", 51723),
        ("Try again in an hour.", 3600),
        ("try again in 1 week", 7 * 86400),
        ("resets in 1 month", 30 * 86400),
        ("429 Too Many Requests. Retry-After: 3600", 3600),
    ],
)
def test_a_delay(message, seconds):
    assert stated_reset(message) == pytest.approx(time.time() + seconds, abs=30)


@pytest.mark.parametrize("hours", [2, 9, 16, 22])
@pytest.mark.parametrize(
    ("form", "zone"),
    [
        ("resets %-I%p", None),
        ("Try again at %-I:%M\u202f%p.", None),
        ("resets %-I:%M:%S %p, or upgrade", None),
        ("resets %-I%p (America/New_York)", "America/New_York"),
        ("resets %-I%p UTC", "UTC"),
        ("resets %-I%p (PST)", "America/Los_Angeles"),
        ("resets %-I%p (UTC+9)", "Asia/Tokyo"),
        ("resets at %H:%M +09:00", "Asia/Tokyo"),
    ],
)
def test_a_time_of_day_is_the_next_such(form, zone, hours):
    reset = hours_from_now(hours)
    message = reset.astimezone(zone and ZoneInfo(zone)).strftime(form)
    assert stated_reset(message) == reset.timestamp()


@pytest.mark.parametrize("hour", [0, 1, 12, 23])
@pytest.mark.parametrize("minutes_away", [-30, 30, 600, 1320])
def test_a_time_of_day_at_any_hour(monkeypatch, hour, minutes_away):
    now = datetime(2031, 1, 1, hour, 15, tzinfo=UTC)

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return now.astimezone(tz)

    monkeypatch.setattr(resets, "datetime", Clock)
    reset = now + timedelta(minutes=minutes_away)
    assert stated_reset(reset.strftime("resets %H:%M UTC")) == reset.timestamp()


@pytest.mark.parametrize("days", [1, 6])
@pytest.mark.parametrize(
    "form",
    [
        "resets %b %-d, %-I%p (UTC)",
        "resets %B %-d at %H:%M (UTC)",
        "resets %a %-I:%M%p (UTC)",
        "resets at %Y-%m-%dT%H:%M:%SZ",
        "You will regain access on %Y-%m-%d at %H:%M UTC.",
    ],
)
def test_a_day(form, days):
    reset = hours_from_now(24 * days)
    assert stated_reset(reset.strftime(form)) == reset.timestamp()


@pytest.mark.parametrize("form", ["resets tomorrow at %H:%M UTC", "resets at %H:%M UTC tomorrow"])
def test_tomorrow(form):
    reset = hours_from_now(24)
    assert stated_reset(reset.strftime(form)) == reset.timestamp()


def test_a_tomorrow_later_in_the_sentence_is_not_the_resets():
    now = hours_from_now(0)
    reset = now.replace(hour=23, minute=59)
    assert stated_reset("resets 23:59 UTC or come back tomorrow") <= reset.timestamp()


@pytest.mark.parametrize(("word", "time"), [("midnight", "12am"), ("noon", "12pm")])
def test_a_time_in_a_word(word, time):
    assert stated_reset(f"resets at {word} UTC") == stated_reset(f"resets {time} UTC") > 0


@pytest.mark.parametrize("form", ["%-I:%M %p", "%-I%p", "%Y-%m-%d %H:%M:%S", "%b. %-d, %H:%M"])
@pytest.mark.parametrize("after", ['."}', ".]", "'}}", '","id":"x"}', ". 5 requests left", "|x"])
def test_what_follows_a_time_is_no_part_of_it(form, after):
    reset = hours_from_now(5)
    message = f"resets at {reset.astimezone().strftime(form)}{after}"
    assert stated_reset(message) == reset.timestamp()


def test_a_date_with_its_year():
    reset = stated_reset("try again at Jan 2nd, 2031 3:04 PM.")
    assert reset == datetime(2031, 1, 2, 15, 4).timestamp()


def test_a_time_that_has_just_passed_is_not_tomorrows():
    passed = datetime.now(UTC) - timedelta(minutes=10)
    assert stated_reset(passed.strftime("resets %H:%M UTC")) < time.time()


@pytest.mark.parametrize(
    "message",
    [
        "resets 99pm",
        "resets 7pm (Nowhere/Land)",
        "Try again and 5 more will fail",
        "Connection reset by peer at 12:30",
        "resets " + "9" * 500 + ":00",
    ],
)
def test_what_is_no_time(message):
    assert stated_reset(message) is None
